#include "analysis/dataflow/inclusions.h"

/* Work is counted in words that are looked at. What takes memory counts for more. */
enum { MOST_WORK = 400000000, WORK_OF_KEEPING = 24 };

/* Most sets hold a few of very many objects, so only the words with members are kept, in order. */
typedef struct {
    uint64_t index, bits;
} word;

typedef struct {
    km_watcher *call;
    void *data;
} watch;

/* The arrays are made when they are first needed. */
struct km_target_set {
    GArray *words;
    GArray *news; /* the members that have not been passed on; a set that has any is queued */
    GPtrArray *supersets;
    GArray *watches;
};

struct km_inclusions {
    GPtrArray *sets;
    GQueue queue;
    size_t work;
};

static void free_set(void *data) {
    km_target_set *set = data;
    g_clear_pointer(&set->words, g_array_unref);
    g_clear_pointer(&set->news, g_array_unref);
    g_clear_pointer(&set->supersets, g_ptr_array_unref);
    g_clear_pointer(&set->watches, g_array_unref);
    g_free(set);
}

km_inclusions *km_inclusions_new(void) {
    km_inclusions *system = g_new0(km_inclusions, 1);
    system->sets = g_ptr_array_new_with_free_func(free_set);
    return system;
}

void km_inclusions_free(km_inclusions *system) {
    g_ptr_array_unref(system->sets);
    g_queue_clear(&system->queue);
    g_free(system);
}

km_target_set *km_target_set_new(km_inclusions *system) {
    km_target_set *set = g_new0(km_target_set, 1);
    g_ptr_array_add(system->sets, set);
    return set;
}

static word *word_at(km_inclusions *system, GArray **words, uint64_t index) {
    if (!*words)
        *words = g_array_new(false, false, sizeof(word));
    unsigned low = 0;
    for (unsigned high = (*words)->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(*words, word, middle).index < index)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == (*words)->len || g_array_index(*words, word, low).index != index) {
        g_array_insert_vals(*words, low, &(word){index, 0}, 1);
        system->work += WORK_OF_KEEPING;
    }
    return &g_array_index(*words, word, low);
}

static void include_word(km_inclusions *system, km_target_set *set, word added) {
    word *held = word_at(system, &set->words, added.index);
    uint64_t news = added.bits & ~held->bits;
    system->work++;
    if (!news)
        return;
    held->bits |= news;
    if (!set->news)
        g_queue_push_tail(&system->queue, set);
    word_at(system, &set->news, added.index)->bits |= news;
}

static void include_words(km_inclusions *system, km_target_set *set, const GArray *words) {
    for (size_t i = 0; words && i < words->len && system->work <= MOST_WORK; i++)
        include_word(system, set, g_array_index(words, word, i));
}

void km_include_object(km_inclusions *system, km_target_set *set, uint32_t object) {
    include_word(system, set, (word){object / 64, UINT64_C(1) << object % 64});
}

void km_include_set(km_inclusions *system, km_target_set *set, km_target_set *part) {
    if (!part || part == set)
        return;
    if (!part->supersets)
        part->supersets = g_ptr_array_new();
    g_ptr_array_add(part->supersets, set);
    system->work += WORK_OF_KEEPING;
    include_words(system, set, part->words);
}

void km_watch_set(km_target_set *set, km_watcher *watcher, void *data) {
    if (!set->watches)
        set->watches = g_array_new(false, false, sizeof(watch));
    g_array_append_vals(set->watches, &(watch){watcher, data}, 1);
}

static void list_words(const GArray *words, GArray *into) {
    for (size_t i = 0; words && i < words->len; i++) {
        for (word left = g_array_index(words, word, i); left.bits; left.bits &= left.bits - 1) {
            uint32_t object = (uint32_t)left.index * 64 + (uint32_t)__builtin_ctzll(left.bits);
            g_array_append_val(into, object);
        }
    }
}

void km_list_targets(const km_target_set *set, GArray *into) {
    list_words(set ? set->words : NULL, into);
}

bool km_inclusions_solve(km_inclusions *system, void *context, GError **error) {
    g_autoptr(GArray) objects = g_array_new(false, false, sizeof(uint32_t));
    for (km_target_set *set;
         system->work <= MOST_WORK && (set = g_queue_pop_head(&system->queue));) {
        g_autoptr(GArray) news = g_steal_pointer(&set->news);
        for (size_t i = 0; set->supersets && i < set->supersets->len; i++)
            include_words(system, set->supersets->pdata[i], news);
        if (!set->watches)
            continue;
        list_words(news, g_array_set_size(objects, 0));
        for (size_t i = 0; i < set->watches->len && system->work <= MOST_WORK; i++) {
            watch each = g_array_index(set->watches, watch, i);
            system->work += objects->len;
            for (size_t n = 0; n < objects->len; n++)
                each.call(context, each.data, g_array_index(objects, uint32_t, n));
        }
    }
    return system->work <= MOST_WORK ||
           km_fail(error, "too many pointers may point to too many objects to follow them");
}
