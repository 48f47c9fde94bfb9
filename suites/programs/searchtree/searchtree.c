/* Builds, searches and frees balanced search trees. Usage: searchtree [SEED] */
#include <stdio.h>
#include <stdlib.h>

typedef struct node {
    struct node *below[2];
    int key, height;
} node;

static int height(const node *tree) {
    return tree ? tree->height : 0;
}

static node *measure(node *tree) {
    int left = height(tree->below[0]), right = height(tree->below[1]);
    tree->height = 1 + (left > right ? left : right);
    return tree;
}

static node *lift(node *tree, int side) {
    node *lifted = tree->below[side];
    tree->below[side] = lifted->below[!side];
    lifted->below[!side] = measure(tree);
    return measure(lifted);
}

static node *insert(node *tree, int key) {
    if (!tree) {
        tree = calloc(1, sizeof *tree);
        tree->key = key;
    } else if (key != tree->key) {
        int side = key > tree->key;
        node *child = tree->below[side] = insert(tree->below[side], key);
        if (child->height > height(tree->below[!side]) + 1) {
            if (height(child->below[!side]) > height(child->below[side]))
                tree->below[side] = lift(child, !side);
            return lift(tree, side);
        }
    }
    return measure(tree);
}

static int contains(const node *tree, int key) {
    while (tree && tree->key != key)
        tree = tree->below[key > tree->key];
    return tree != NULL;
}

static void destroy(node *tree) {
    if (tree) {
        destroy(tree->below[0]);
        destroy(tree->below[1]);
        free(tree);
    }
}

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
    long found = 0;
    for (int round = 0; round < 24; round++) {
        node *tree = NULL;
        for (int i = 0; i < 5000; i++) {
            state = state * 1103515245 + 12345;
            tree = insert(tree, (int)(state >> 17));
            found += contains(tree, (int)(state >> 9 & 32767));
        }
        found += tree->height;
        destroy(tree);
    }
    printf("%ld\n", found);
    return 0;
}
