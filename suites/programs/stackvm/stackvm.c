/* A stack machine that runs a loop of Collatz steps. Usage: stackvm [SEED] */
#include <stdio.h>
#include <stdlib.h>

enum { PUSH, LOAD, STORE, ADD, MULTIPLY, HALVE, ODD, LESS, JUMP, JUMP_IF_ZERO, STOP };
enum { START, VALUE, STEPS, END };

long stack[64], variables[4];
int depth;

void push(long value) {
    stack[depth++] = value;
}

long pop(void) {
    return stack[--depth];
}

void run(const int *code) {
    for (int next = 0;;) {
        long top;
        switch (code[next++]) {
        case PUSH: push(code[next++]); break;
        case LOAD: push(variables[code[next++]]); break;
        case STORE: variables[code[next++]] = pop(); break;
        case ADD: top = pop(); push(pop() + top); break;
        case MULTIPLY: top = pop(); push(pop() * top); break;
        case HALVE: push(pop() / 2); break;
        case ODD: push(pop() & 1); break;
        case LESS: top = pop(); push(pop() < top); break;
        case JUMP: next = code[next]; break;
        case JUMP_IF_ZERO: next = pop() ? next + 1 : code[next]; break;
        default: return;
        }
    }
}

int main(int argc, char **argv) {
    static const int code[] = {
        /*  0 */ LOAD, START, LOAD, END, LESS, JUMP_IF_ZERO, 60,
        /*  7 */ LOAD, START, STORE, VALUE,
        /* 11 */ PUSH, 1, LOAD, VALUE, LESS, JUMP_IF_ZERO, 51,
        /* 18 */ LOAD, VALUE, ODD, JUMP_IF_ZERO, 35,
        /* 23 */ LOAD, VALUE, PUSH, 3, MULTIPLY, PUSH, 1, ADD, STORE, VALUE, JUMP, 42,
        /* 35 */ LOAD, VALUE, HALVE, STORE, VALUE, JUMP, 42,
        /* 42 */ LOAD, STEPS, PUSH, 1, ADD, STORE, STEPS, JUMP, 11,
        /* 51 */ LOAD, START, PUSH, 1, ADD, STORE, START, JUMP, 0,
        /* 60 */ STOP};
    variables[START] = 1000 + (argc > 1 ? atol(argv[1]) % 1000 : 1);
    variables[END] = variables[START] + 11000;
    run(code);
    printf("%ld\n", variables[STEPS]);
    return 0;
}
