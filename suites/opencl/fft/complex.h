// Complex numbers as float2: the real part in x, the imaginary part in y.
#ifndef COMPLEX_H
#define COMPLEX_H

typedef float2 cfloat;

static inline cfloat cmul(cfloat a, cfloat b)
{
    return (cfloat)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// exp(-2 pi i k / n)
static inline cfloat twiddle(uint k, uint n)
{
    const float turns = -2.0f * k / n;
    return (cfloat)(cospi(turns), sinpi(turns));
}

#endif
