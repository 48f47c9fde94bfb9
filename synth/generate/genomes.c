#include "synth/generate/genomes.h"

static uint64_t new_gene(GRand *random) {
    uint64_t high = g_rand_int(random);
    return high << 32 | g_rand_int(random) | 1;
}

km_genome km_genome_random(GRand *random) {
    km_genome genome = {0};
    /* Most real kernels are short, and a few are long. */
    double share = g_rand_double(random);
    share *= share * share;
    for (unsigned gene = 0; gene < KM_GENE_COUNT; gene++)
        if (gene < KM_GENE_PARTS || g_rand_double(random) < share)
            genome.genes[gene] = new_gene(random);
    return genome;
}

/* A part that is present or absent, as asked; if there is none, any part. */
static uint64_t *some_part(km_genome *genome, GRand *random, bool present) {
    enum { PARTS = KM_GENE_COUNT - KM_GENE_PARTS };
    uint64_t *parts = genome->genes + KM_GENE_PARTS, *chosen = parts;
    for (int i = 0, seen = 0; i < PARTS; i++)
        if ((parts[i] != 0) == present && g_rand_int_range(random, 0, ++seen) == 0)
            chosen = &parts[i];
    return chosen;
}

km_genome km_genome_mutate(km_genome genome, GRand *random) {
    do {
        int roll = g_rand_int_range(random, 0, 100);
        uint64_t gene = new_gene(random);
        if (roll < 35)
            genome.genes[g_rand_int_range(random, 0, KM_GENE_PARTS)] = gene;
        else if (roll < 65)
            *some_part(&genome, random, false) = gene;
        else
            *some_part(&genome, random, true) = roll < 88 ? gene : 0;
    } while (g_rand_int_range(random, 0, 4) == 0);
    return genome;
}
