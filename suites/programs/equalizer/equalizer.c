/* A bank of finite impulse response filters. Usage: equalizer [SEED] */
#include <stdio.h>
#include <stdlib.h>

static void filter(const float *signal, const float *taps, int length, int order, float *band) {
    for (int t = 0; t < length; t++) {
        float sum = 0;
        for (int k = 0; k < order; k++)
            sum += taps[k] * signal[t + k];
        band[t] = sum;
    }
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    int length = 48000, order = 129;
    float *signal = malloc(sizeof(float) * (length + order)), *band = malloc(sizeof(float) * length);
    float taps[129];
    for (int t = 0; t < length + order; t++)
        signal[t] = (float)((t * (seed + 6)) % 101 + t % 37 - 68);
    for (int pitch = 1; pitch <= 12; pitch++) {
        for (int k = 0; k < order; k++)
            taps[k] = (float)(k / pitch % 2 * 2 - 1);
        filter(signal, taps, length, order, band);
        long loudness = 0;
        for (int t = 0; t < length; t++)
            loudness += labs((long)band[t]);
        printf("%ld\n", loudness);
    }
    free(signal);
    free(band);
    return 0;
}
