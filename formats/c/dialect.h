/* The C of kernels, as Clang's options. The analyses and the workers must agree on it. */
#ifndef KM_FORMATS_C_DIALECT_H
#define KM_FORMATS_C_DIALECT_H

/* Old C is let through, but for calls of undeclared functions, which -w leaves as errors. */
#define KM_C_OPTIONS                                                                               \
    "-xc -std=gnu17 -fno-math-errno -fsigned-char -w -Wno-implicit-int -Wno-int-conversion "       \
    "-Wno-incompatible-function-pointer-types -Wno-return-mismatch"

#endif
