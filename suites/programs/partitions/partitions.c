/* Counts partitions and lattice paths by plain recursion. Usage: partitions [SEED] */
#include <stdio.h>
#include <stdlib.h>

long partitions(int total, int largest) {
    if (total == 0)
        return 1;
    if (total < 0 || largest == 0)
        return 0;
    return partitions(total - largest, largest) + partitions(total, largest - 1);
}

long paths(int across, int down) {
    if (across == 0 || down == 0)
        return 1;
    return paths(across - 1, down) + paths(across, down - 1) + paths(across - 1, down - 1);
}

int main(int argc, char **argv) {
    int largest = 30 + (argc > 1 ? abs(atoi(argv[1])) % 20 : 1);
    printf("%ld %ld\n", partitions(56, largest), paths(10, 10));
    return 0;
}
