/* Soft particles that push each other inside a box. Usage: particles [SEED] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 24

typedef struct {
    double place[3], speed[3];
} particle;

particle particles[COUNT];
double time_step = 0.002, reach = 0.8;

void repel(particle *a, particle *b) {
    double apart[3], square = 0.01;
    for (int axis = 0; axis < 3; axis++) {
        apart[axis] = a->place[axis] - b->place[axis];
        square += apart[axis] * apart[axis];
    }
    double distance = sqrt(square), push = time_step * reach / (distance * square);
    for (int axis = 0; axis < 3; axis++) {
        a->speed[axis] += push * apart[axis];
        b->speed[axis] -= push * apart[axis];
    }
}

void move(particle *all, int count) {
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++)
            repel(&all[i], &all[j]);
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++) {
            all[i].speed[axis] = 0.995 * all[i].speed[axis] - 20 * time_step * all[i].place[axis];
            all[i].place[axis] += time_step * all[i].speed[axis];
        }
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int i = 0; i < COUNT; i++)
        for (int axis = 0; axis < 3; axis++)
            particles[i].place[axis] = sin(seed + i * (axis + 1.5));
    for (int step = 0; step < 16000; step++)
        move(particles, COUNT);
    double spread = 0;
    for (int i = 0; i < COUNT; i++)
        spread += fabs(particles[i].place[0]) + fabs(particles[i].place[1]);
    printf("%.3f\n", spread);
    return 0;
}
