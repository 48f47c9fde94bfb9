/* Prints a long timetable, a line at a time. Usage: timetable [SEED] */
#include <iostream>
#include <stdlib.h>

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int train = 0; train < 30000; train++) {
        int minute = (train * 17 + seed) % 1440;
        std::cout << "train " << train << " leaves at " << minute / 60 << ':' << minute % 60 << std::endl;
    }
    return 0;
}
