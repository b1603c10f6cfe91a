#include "engine/base/name.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum {
    LONGEST_COMPARED = 64
};

bool name_check(const char *what, const char *name, Error *error)
{
    size_t length = 0;
    while (g_ascii_isalnum(name[length]) || (length > 0 && name[length] && strchr("_-.:", name[length])))
        length++;
    if (length >= 1 && length <= NAME_MAX_LENGTH && name[length] == '\0')
        return true;
    return error_set(error, ERROR_INVALID,
                     "\"%.140s\" cannot be a %s name: use 1 to %d letters, digits and the signs _ - . : and start with "
                     "a letter or digit",
                     name, what, NAME_MAX_LENGTH);
}

static bool same_letter(char left, char right)
{
    return g_ascii_tolower(left) == g_ascii_tolower(right);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *left, size_t left_length, const char *right, size_t right_length)
{
    size_t rows[3][LONGEST_COMPARED + 1] = {{}};
    for (size_t j = 0; j <= right_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= left_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= right_length; j++) {
            size_t by_gap = MIN(above[j], row[j - 1]) + 1;
            size_t by_change = above[j - 1] + !same_letter(left[i - 1], right[j - 1]);
            row[j] = MIN(by_gap, by_change);
            if (i > 1 && j > 1 && same_letter(left[i - 1], right[j - 2]) && same_letter(left[i - 2], right[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[left_length % 3][right_length];
}

/* Lower is closer, and SIZE_MAX is unrelated. A word inside the other, as "lateness" is in "allowed_lateness", ranks
 * after every slip of the fingers. */
static size_t remoteness(const char *word, const char *known)
{
    size_t word_length = strlen(word), known_length = strlen(known), shorter = MIN(word_length, known_length);
    if (word_length > LONGEST_COMPARED || known_length > LONGEST_COMPARED)
        return SIZE_MAX;
    size_t distance = edit_distance(word, word_length, known, known_length);
    if (distance <= MAX(word_length, known_length) / 3)
        return distance;
    if (shorter >= 3 && (strcasestr(known, word) || strcasestr(word, known)))
        return LONGEST_COMPARED + distance;
    return SIZE_MAX;
}

const char *nearest_word(const char *word, const char *const *known, size_t count)
{
    const char *nearest = nullptr;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t candidate = remoteness(word, known[i]);
        if (candidate < least) {
            least = candidate;
            nearest = known[i];
        }
    }
    return nearest;
}
