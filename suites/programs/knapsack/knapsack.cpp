// The 0/1 knapsack problem, on a table of vectors. Usage: knapsack [SEED]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Item {
    int weight, worth;
};

int best_worth(const std::vector<Item> &items, int capacity) {
    std::vector<std::vector<int>> table(2, std::vector<int>(capacity + 1));
    for (std::size_t i = 0; i < items.size(); i++)
        for (int room = 0; room <= capacity; room++) {
            table[1 - i % 2][room] = table[i % 2][room];
            if (room >= items[i].weight)
                table[1 - i % 2][room] = std::max(
                    table[i % 2][room], table[i % 2][room - items[i].weight] + items[i].worth);
        }
    return table[items.size() % 2][capacity];
}

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? std::atoi(argv[1]) : 1;
    long total = 0;
    for (int problem = 0; problem < 16; problem++) {
        std::vector<Item> items;
        while (items.size() < 400) {
            state = state * 1812433253u + 9;
            items.push_back({1 + int(state >> 25), 1 + int(state >> 12 & 255)});
        }
        total += best_worth(items, 5000);
    }
    std::printf("%ld\n", total);
}
