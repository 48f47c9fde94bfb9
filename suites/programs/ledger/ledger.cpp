// Writes records to a stream, reads them back, and prints each account's lines. Usage: ledger [SEED]
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? std::atoi(argv[1]) : 1;
    std::stringstream journal;
    for (int i = 0; i < 50000; i++) {
        state = state * 29943829u + 5;
        journal << "account" << (state >> 20) << ' ' << int(state >> 8 & 1023) - 500 << '\n';
    }
    std::map<std::string, long> balances;
    std::string name;
    for (long amount; journal >> name >> amount;)
        balances[name] += amount;
    long total = 0;
    for (const auto &account : balances) {
        std::cout << account.first << ": " << account.second << std::endl;
        total += account.second;
    }
    std::cout << total << std::endl;
}
