// Evaluates random expression trees through virtual calls. Usage: formulas [SEED]
#include <cstdio>
#include <cstdlib>

struct Node {
    virtual unsigned value(unsigned x) const = 0;
    virtual ~Node() {}
};

struct Constant : Node {
    unsigned number;
    explicit Constant(unsigned given) : number(given) {}
    unsigned value(unsigned) const override { return number; }
};

struct Variable : Node {
    unsigned value(unsigned x) const override { return x; }
};

struct Pair : Node {
    Node *left, *right;
    Pair(Node *first, Node *second) : left(first), right(second) {}
    ~Pair() override {
        delete left;
        delete right;
    }
};

struct Sum : Pair {
    using Pair::Pair;
    unsigned value(unsigned x) const override { return left->value(x) + right->value(x); }
};

struct Product : Pair {
    using Pair::Pair;
    unsigned value(unsigned x) const override { return left->value(x) * (right->value(x) | 1); }
};

Node *grow(int depth, unsigned &state) {
    state = state * 747796405u + 2891336453u;
    unsigned drawn = state >> 16;
    if (depth == 0)
        return drawn & 1 ? static_cast<Node *>(new Variable) : new Constant(drawn);
    Node *left = grow(depth - 1, state), *right = grow(depth - 1, state);
    return drawn & 2 ? static_cast<Node *>(new Sum(left, right)) : new Product(left, right);
}

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? std::atoi(argv[1]) : 1, checksum = 0;
    for (int tree = 0; tree < 100; tree++) {
        Node *root = grow(6, state);
        for (unsigned x = 0; x < 900; x++)
            checksum += root->value(x);
        delete root;
    }
    std::printf("%u\n", checksum);
}
