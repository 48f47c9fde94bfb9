/* A small program with loops, calls, a switch and a floating-point sum, for passes to work on. */
#ifndef KM_TESTS_SUPPORT_PASS_PROGRAM_H
#define KM_TESTS_SUPPORT_PASS_PROGRAM_H

/* cmocka's group fixtures. The state is the path of the program's file, alone in a new folder. */
int km_pass_program_write(void **state);
int km_pass_program_remove(void **state);

#endif
