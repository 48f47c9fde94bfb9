/* A variant is a build with a recipe and code of its own. It can stand in for the build of any case
 * that has its kernel and its options, and must give that case's output. */
#ifndef KM_FORMATS_VARIANT_H
#define KM_FORMATS_VARIANT_H

#include "formats/launch/launch.h"
#include "formats/schema.h"

enum { KM_MOST_COARSENING = 1024 };

/* An OpenMP loop as an OpenCL kernel. Unlike other variants, it is the only way in which its
 * devices can run the case. */
#define KM_TRANSLATION_RECIPE "opencl"

/* The first word in the recipe of a build that holds machine code. */
#define KM_NATIVE_RECIPE "native"

/* The id that a build's variant has, if there is one with that recipe. */
km_id km_variant_id(const km_build *build, const char *recipe);

const char *km_build_source(const km_build *build, const km_kernel *kernel);

km_kernel_kind km_build_kind(const km_build *build, const km_kernel *kernel);

/* Whether the build only holds machine code for another. */
bool km_build_is_native(const km_build *build);

/* The same for a build and its variants. */
km_id km_build_stem(const km_build *build);

char *km_coarsening_recipe(unsigned factor);

/* 0 for a recipe of another kind. */
unsigned km_coarsening_factor(const char *recipe);

/* How a variant is launched in place of `launch`; NULL if it cannot be. */
km_launch *km_variant_launch(const char *recipe, const km_launch *launch);

#endif
