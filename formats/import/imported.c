#include "formats/import/imported.h"

#include "formats/traits.h"

bool km_import_kernel(km_batch *into, km_id id, const char *source) {
    if (km_batch_find(into, &km_kernels, id))
        return false;
    g_autoptr(GRegex) head =
        g_regex_new("(?s)\\b(?:__)?kernel\\b.*?\\bvoid\\s+(?!__attribute__)(\\w+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(head, source, 0, &match);
    g_autofree char *entry = g_match_info_fetch(match, 1);
    km_kernel kernel;
    km_row_clear(&km_kernels, &kernel);
    kernel.id = id;
    kernel.source = source;
    kernel.entry = entry ? entry : "";
    km_batch_add(into, &km_kernels, &kernel);
    km_traits_add_text(into, &kernel);
    return true;
}

void km_import_machine(km_batch *into, const km_machine *machine, const char *format) {
    km_batch_add(into, &km_machines, machine);
    g_autofree char *command = g_strconcat("measured elsewhere, and imported from ", format, NULL);
    km_run run;
    km_row_clear(&km_runs, &run);
    run.id = machine->id;
    run.command = command;
    km_batch_add(into, &km_runs, &run);
}
