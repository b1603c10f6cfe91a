/* Writes auction bids as NDJSON: 20,000 to a second of event time, up to 2 s out of order. Every shape holds the same
 * bids, spelled differently. The sum and the highest of their prices go to standard error.
 * usage: generate SHAPE COUNT SEED */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct {
    long number, ts, auction, bidder, device, price;
    const char *channel;
} Bid;

static uint64_t bid_state, shape_state = 1;

static long below(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (long)((*state >> 33) % bound);
}

static Bid next_bid(long number)
{
    static const char *const channels[] = {"web", "ios", "android", "partner-api", "kiosk", "phone", "tv", "email"};
    Bid bid = {.number = number, .ts = 1700000000000 + number / 20 - below(&bid_state, 2000)};
    bid.auction = below(&bid_state, below(&bid_state, 2) ? 100 : 10000); /* half go to 100 hot auctions */
    bid.bidder = number / 40 + below(&bid_state, 20000);                 /* a drifting crowd, so sessions end */
    bid.device = below(&bid_state, 1000000);
    bid.price = 100 + below(&bid_state, 100000);
    bid.channel = channels[below(&bid_state, COUNT_OF(channels))];
    return bid;
}

/* All that follows the time, but for the closing brace. */
static void put_rest(const Bid *bid)
{
    printf(",\"auction\":%ld,\"bidder\":\"u%ld\",\"device\":\"d%ld\",\"price\":%ld,\"channel\":\"%s\","
           "\"url\":\"/item/%ld?ref=home\"",
           bid->auction, bid->bidder, bid->device, bid->price, bid->channel, bid->auction);
}

static void put_plain(const Bid *bid)
{
    printf("{\"ts\":%ld", bid->ts);
    put_rest(bid);
}

static void put_iso(const Bid *bid)
{
    char text[32];
    time_t seconds = bid->ts / 1000;
    strftime(text, sizeof text, "%FT%T", gmtime(&seconds));
    printf("{\"ts\":\"%s.%03ldZ\"", text, bid->ts % 1000);
    put_rest(bid);
}

static void put_floats(const Bid *bid)
{
    printf("{\"ts\":%ld.%03ld,\"auction\":%ld,\"lat\":%.6f,\"lon\":%.6f,\"price\":%ld.%02ld,\"score\":%.17g",
           bid->ts / 1000, bid->ts % 1000, bid->auction, bid->device / 11111.0, bid->bidder / -1111.0, bid->price / 100,
           bid->price % 100, 1.0 / bid->price);
}

static void put_nested(const Bid *bid)
{
    printf("{\"ts\":%ld,\"item\":{\"auction\":%ld,\"tags\":[", bid->ts, bid->auction);
    for (long tag = 0, count = below(&shape_state, 4); tag < count; tag++)
        printf("%s\"t%ld\"", tag ? "," : "", below(&shape_state, 100));
    printf("]},\"user\":{\"id\":\"u%ld\",\"device\":{\"id\":\"d%ld\",\"channel\":\"%s\"}},\"offer\":{\"price\":%ld}",
           bid->bidder, bid->device, bid->channel, bid->price);
}

static void put_large(const Bid *bid)
{
    put_plain(bid);
    for (int field = 0; field < 25; field++)
        printf(",\"count_%d\":%ld,\"note_%d\":\"%.*s\"", field, below(&shape_state, 100000), field,
               (int)(30 + below(&shape_state, 36)),
               "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)");
}

static void put_escapes(const Bid *bid)
{
    printf("{\"ts\":%ld,\"auction\":\"lot \\\"%ld\\\"\",\"bidder\":\"Zo\\u00eb %ld\",\"price\":%ld,"
           "\"note\":\"one\\ttwo\\nC:\\\\bids\",\"url\":\"\\/item\\/%ld\"",
           bid->ts, bid->auction, bid->bidder, bid->price, bid->auction);
}

static void put_unicode(const Bid *bid)
{
    printf("{\"ts\":%ld,\"auction\":\"競売%ld\",\"bidder\":\"Zoë %ld\",\"price\":%ld,\"note\":\"Ставка принята 🎉\"",
           bid->ts, bid->auction, bid->bidder, bid->price);
}

/* A new order in every event, as programs write whose maps are randomised. */
static void put_shuffled(const Bid *bid)
{
    char members[7][48];
    sprintf(members[0], "\"ts\":%ld", bid->ts);
    sprintf(members[1], "\"auction\":%ld", bid->auction);
    sprintf(members[2], "\"bidder\":\"u%ld\"", bid->bidder);
    sprintf(members[3], "\"device\":\"d%ld\"", bid->device);
    sprintf(members[4], "\"price\":%ld", bid->price);
    sprintf(members[5], "\"channel\":\"%s\"", bid->channel);
    sprintf(members[6], "\"url\":\"/item/%ld?ref=home\"", bid->auction);
    for (size_t left = COUNT_OF(members); left > 0; left--) {
        char *chosen = members[below(&shape_state, left)];
        printf("%c%s", left == COUNT_OF(members) ? '{' : ',', chosen);
        memmove(chosen, members[left - 1], sizeof *members);
    }
}

/* Each of six more fields is in half of the events. */
static void put_optional(const Bid *bid)
{
    put_plain(bid);
    for (int field = 0; field < 6; field++)
        if (below(&shape_state, 2))
            printf(",\"extra_%d\":%ld", field, below(&shape_state, 1000));
}

static void put_late(const Bid *bid)
{
    Bid delayed = *bid;
    if (below(&shape_state, 5) == 0)
        delayed.ts -= 5000 + below(&shape_state, 20000);
    put_plain(&delayed);
}

/* `id` is unique; `order` repeats the one before in every tenth event. */
static void put_numbered(const Bid *bid)
{
    put_plain(bid);
    printf(",\"id\":%ld,\"order\":%ld", bid->number, bid->number - (bid->number % 10 == 9));
}

static void put_keys(const Bid *bid)
{
    printf("{\"ts\":%ld,\"key\":\"k%ld\",\"price\":%ld", bid->ts, bid->number, bid->price);
}

static const struct {
    const char *name;
    void (*put)(const Bid *bid);
} SHAPES[] = {{"plain", put_plain},     {"iso", put_iso},           {"floats", put_floats},
              {"nested", put_nested},   {"large", put_large},       {"escapes", put_escapes},
              {"unicode", put_unicode}, {"shuffled", put_shuffled}, {"optional", put_optional},
              {"late", put_late},       {"numbered", put_numbered}, {"keys", put_keys}};

int main(int argc, char **argv)
{
    size_t shape = 0;
    while (argc == 4 && shape < COUNT_OF(SHAPES) && strcmp(SHAPES[shape].name, argv[1]) != 0)
        shape++;
    if (argc != 4 || shape == COUNT_OF(SHAPES)) {
        fputs("usage: generate SHAPE COUNT SEED\n", stderr);
        return 2;
    }
    static char output[1 << 20];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    bid_state = strtoull(argv[3], nullptr, 10);
    long total = 0, top = 0;
    for (long number = 0, count = strtol(argv[2], nullptr, 10); number < count; number++) {
        Bid bid = next_bid(number);
        SHAPES[shape].put(&bid);
        puts("}");
        total += bid.price;
        top = bid.price > top ? bid.price : top;
    }
    fprintf(stderr, "%ld %ld\n", total, top);
    return fflush(stdout) == 0 ? 0 : 1;
}
