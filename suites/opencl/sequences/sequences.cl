// Searches and comparisons of byte strings.

#define READ_LENGTH 16

// The edit distance between each pair of fixed-length reads, with one row of the table in private memory.
__kernel void edit_distance(__global const char *reads, __global const char *references, __global ushort *distances,
                            uint pairs)
{
    uint pair = get_global_id(0);
    if (pair >= pairs)
        return;

    __global const char *a = &reads[pair * READ_LENGTH];
    __global const char *b = &references[pair * READ_LENGTH];

    int row[READ_LENGTH + 1];
    for (int j = 0; j <= READ_LENGTH; j++)
        row[j] = j;

    for (int i = 1; i <= READ_LENGTH; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= READ_LENGTH; j++) {
            int substitution = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            row[j] = min(substitution, min(row[j], row[j - 1]) + 1);
        }
    }
    distances[pair] = row[READ_LENGTH];
}

// How many leading bytes of the pattern match at each position of the text.
__kernel void prefix_match(__global const uchar *text, const int text_length, __global const uchar *pattern,
                           const int pattern_length, __global int *matched)
{
    const int start = get_global_id(0);
    if (start >= text_length)
        return;

    const int limit = min(pattern_length, text_length - start);
    int length = 0;
    while (length < limit && text[start + length] == pattern[length])
        length++;
    matched[start] = length;
}
