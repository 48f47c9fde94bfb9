__kernel void k(__global float *a, int n) {
    for (int i = get_global_id(0); i < n / 2; i += 3)
        if (a[i] > 0)
            a[2 * i] += i;
}
