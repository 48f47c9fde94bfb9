/* Random genomes, and small changes to them, for searches. */
#ifndef KM_SYNTH_GENERATE_GENOMES_H
#define KM_SYNTH_GENERATE_GENOMES_H

#include "synth/generate/generate.h"

km_genome km_genome_random(GRand *random);
km_genome km_genome_mutate(km_genome genome, GRand *random);

#endif
