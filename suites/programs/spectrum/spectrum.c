/* Fourier transforms of a signal, by radix-2 butterflies. Usage: spectrum [SEED] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define POINTS 1024

void reorder(double *real, int count) {
    for (int i = 1, reversed = 0; i < count; i++) {
        int bit = count >> 1;
        for (; reversed & bit; bit >>= 1)
            reversed ^= bit;
        reversed ^= bit;
        if (i < reversed) {
            double kept = real[i];
            real[i] = real[reversed];
            real[reversed] = kept;
        }
    }
}

void transform(double *real, double *imaginary, const double *cosines, const double *sines, int count) {
    reorder(real, count);
    for (int half = 1; half < count; half *= 2)
        for (int start = 0; start < count; start += 2 * half)
            for (int k = 0; k < half; k++) {
                int low = start + k, high = low + half, angle = k * (count / (2 * half));
                double x = real[high] * cosines[angle] + imaginary[high] * sines[angle];
                double y = imaginary[high] * cosines[angle] - real[high] * sines[angle];
                real[high] = real[low] - x;
                imaginary[high] = imaginary[low] - y;
                real[low] += x;
                imaginary[low] += y;
            }
}

int main(int argc, char **argv) {
    static double real[POINTS], imaginary[POINTS], cosines[POINTS / 2], sines[POINTS / 2];
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    double power = 0;
    for (int i = 0; i < POINTS / 2; i++) {
        cosines[i] = cos(6.283185307179586 * i / POINTS);
        sines[i] = sin(6.283185307179586 * i / POINTS);
    }
    for (int frame = 0; frame < 1800; frame++) {
        for (int i = 0; i < POINTS; i++) {
            real[i] = (i * (frame + seed)) % 31 - 15;
            imaginary[i] = 0;
        }
        transform(real, imaginary, cosines, sines, POINTS);
        power += hypot(real[33], imaginary[33]);
    }
    printf("%.3f\n", power);
    return 0;
}
