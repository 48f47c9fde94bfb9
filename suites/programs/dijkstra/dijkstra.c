/* Shortest paths in a sparse random graph, with a binary heap. Usage: dijkstra [SEED] */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 12000, DEGREE = 6, SOURCES = 12 };

struct edge {
    int target, length;
} edges[NODES][DEGREE];
struct waiting {
    int distance, node;
} heap[NODES * DEGREE + 2];
int heap_size, distances[NODES];

void push(struct waiting item) {
    int place = ++heap_size;
    for (; place > 1 && heap[place / 2].distance > item.distance; place /= 2)
        heap[place] = heap[place / 2];
    heap[place] = item;
}

struct waiting pop(void) {
    struct waiting top = heap[1], last = heap[heap_size--];
    int place = 1;
    for (int child = 2; child <= heap_size; place = child, child *= 2) {
        if (child < heap_size && heap[child + 1].distance < heap[child].distance)
            child++;
        if (heap[child].distance >= last.distance)
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return top;
}

long search(int source) {
    long sum = 0;
    for (int node = 0; node < NODES; node++)
        distances[node] = INT_MAX;
    distances[source] = 0;
    push((struct waiting){0, source});
    while (heap_size) {
        struct waiting next = pop();
        if (next.distance > distances[next.node])
            continue;
        sum += next.distance;
        for (int i = 0; i < DEGREE; i++) {
            struct edge out = edges[next.node][i];
            if (next.distance + out.length < distances[out.target]) {
                distances[out.target] = next.distance + out.length;
                push((struct waiting){distances[out.target], out.target});
            }
        }
    }
    return sum;
}

int main(int argc, char **argv) {
    unsigned long state = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    for (int node = 0; node < NODES; node++)
        for (int i = 0; i < DEGREE; i++) {
            state = (state * 48271 + 11) % 2147483647;
            edges[node][i] = (struct edge){(int)(state % NODES), 1 + (int)(state >> 20) % 100};
        }
    long sum = 0;
    for (int source = 0; source < SOURCES; source++)
        sum += search(source);
    printf("%ld\n", sum);
    return 0;
}
