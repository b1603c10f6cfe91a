#include "api/definition.h"

#include <criterion/criterion.h>
#include <glib.h>

/* The definitions here are written with ' for ", and ~ for a quote of SQL's. */
#define NAMED "'name':'q','stream':'s'"
#define TIMED NAMED ",'time':{'field':'ts'}"
#define COUNTING "'aggregates':{'n':'count(*)'}"
#define WINDOW(members) "{" TIMED "," COUNTING ",'window':{" members "}}"
#define MINUTELY(members) "{" TIMED "," COUNTING ",'window':{'type':'tumbling','size':'1m'}," members "}"

static char *as_json(const char *text)
{
    return g_strdelimit(g_strdelimit(g_strdup(text), "'", '"'), "~", '\'');
}

static Plan *compile(const char *text, Error *error)
{
    g_autofree char *json = as_json(text);
    return definition_compile(bytes_of(json), error);
}

static Plan *accepted(const char *text)
{
    Error error = {};
    Plan *plan = compile(text, &error);
    cr_assert(plan, "%s: %s", text, error.detail);
    return plan;
}

static char *canonical(const char *text)
{
    Plan *plan = accepted(text);
    char *copy = g_strdup(plan_spec(plan)->text);
    plan_free(plan);
    return copy;
}

Test(definition, fills_in_every_default)
{
    g_autofree char *text = canonical(WINDOW("'type':'tumbling','size':'60s'"));
    g_autofree char *expected =
        as_json("{'name':'q','stream':'s','start':'earliest','time':{'field':'ts'},"
                "'watermark':{'delay':'30s','advance':'batch','sources':[],'idle_timeout':'1m','quiet_after':'never',"
                "'max_future':'5m','scope':'stream'},'allowed_lateness':'0s','key_by':[],"
                "'window':{'type':'tumbling','size':'1m','offset':'0s'},'aggregates':{'n':'count(*)'},"
                "'emit':'updates','retention':{'age':'7d','size':'10GiB'}}");
    cr_assert_str_eq(text, expected);
}

Test(definition, reads_each_setting_into_the_spec)
{
    Plan *plan = accepted("{'name':'q','stream':['a','b'],'start':'latest','time':{'field':'t','unit':'us'},"
                          "'watermark':{'delay':'1.5s','advance':'200ms','sources':['x'],'idle_timeout':'never',"
                          "'quiet_after':'2m','max_future':'1h'},'allowed_lateness':'1h30m','key_by':['k'],"
                          "'window':{'type':'sliding','size':'1h','slide':'7m','offset':'-1s'}," COUNTING ","
                          "'trigger':{'count':5,'every':'3s','purge':true},'retention':{'size':'1MB'}}");
    const QuerySpec *spec = plan_spec(plan);
    cr_assert(spec->streams.count == 2 && spec->start_latest);
    cr_assert(spec->time.kind == TIME_EVENT && spec->time.unit == TIME_UNIT_SECONDS + 2);
    const WatermarkSpec *watermark = &spec->watermark;
    cr_assert(watermark->delay == 1500 && watermark->advance == ADVANCE_PERIODICALLY && watermark->period == 200);
    cr_assert(watermark->idle_timeout == TIME_NEVER && watermark->quiet_after == 2 * MINUTE);
    cr_assert(watermark->max_future == HOUR && watermark->sources.count == 1);
    cr_assert_eq(spec->allowed_lateness, 90 * MINUTE);
    const WindowShape *shape = &spec->window.shape;
    cr_assert(shape->size.millis == HOUR && shape->slide.millis == 7 * MINUTE && shape->offset == -SECOND);
    cr_assert(spec->trigger.count == 5 && spec->trigger.every == 3 * SECOND && spec->trigger.purge);
    cr_assert(spec->retention.size == 1000000 && spec->retention.age == 7 * DAY);
    plan_free(plan);
}

Test(definition, canonical_text_reads_back_as_itself)
{
    const char *definitions[] = {
        "{" NAMED "}",
        "{" NAMED ",'where':'page = ~\\u00e9\\n\\\\~','select':{'z':'b','a':'`a b`'}}",
        "{" NAMED ",'time':'ingestion','window':{'type':'session','gap':'5m','max_size':'1d'}," COUNTING "}",
        "{" NAMED ",'window':{'type':'global'},'trigger':{'when':'n > 3'}," COUNTING "}",
        "{" NAMED ",'window':{'type':'count','size':1000000000,'slide':300000}," COUNTING "}",
        WINDOW("'type':'session','gap_by':'gap'"),
        WINDOW("'type':'cumulating','size':'1d','step':'1h','zone':'Europe/Paris'"),
        WINDOW("'type':'tumbling','size':'36h1s','zone':'Europe/Paris'"),
        WINDOW("'type':'tumbling','size':'2w','zone':'Europe/Paris'"),
        WINDOW("'type':'tumbling','size':'3mo'"),
        WINDOW("'type':'tumbling','size':'10s','fill':'1h'"),
        MINUTELY("'key_by':['k'],'top':{'n':3,'by':'n'},'into':'next'"),
        MINUTELY("'having':'n > 1','emit':'changes','dedupe':{'by':'id','within':'1h'}"),
        MINUTELY("'key_by':'k','watermark':{'scope':'key','advance':'event'}"),
        "{" TIMED ",'join':{'stream':'t','on':'id','within':['-1s','15m']},'select':{'id':'left.id'}}",
        "{" TIMED ",'join':{'stream':'t','on':'id','window':{'type':'tumbling','size':'1m'}},'select':{'a':'left.a'}}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++) {
        g_autofree char *text = canonical(definitions[i]);
        Error error = {};
        Plan *again = definition_compile(bytes_of(text), &error);
        cr_assert(again, "%s: %s", text, error.detail);
        cr_assert_str_eq(plan_spec(again)->text, text);
        plan_free(again);
    }
}

Test(definition, spellings_of_one_query_have_one_text)
{
    const char *pairs[][2] = {
        {"{" NAMED "}", "\xEF\xBB\xBF{\r\n 'stream': ['s'],\r\n 'name': 'q', 'where': null, 'trigger': {}\r\n}\r\n"},
        {"{" NAMED "}", "{" NAMED ",'generation':2,'status':{'events':7}}"},
        {MINUTELY("'key_by':'k'"), MINUTELY("'key_by':['k']")},
        {MINUTELY("'watermark':{'quiet_after':'off'}"), MINUTELY("'watermark':{'delay':'0.5m'}")},
        {WINDOW("'type':'tumbling','size':'1w'"), WINDOW("'type':'tumbling','size':'168h'")},
        {WINDOW("'type':'tumbling','size':'1y'"), WINDOW("'type':'tumbling','size':'12mo'")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *first = canonical(pairs[i][0]);
        g_autofree char *second = canonical(pairs[i][1]);
        cr_expect_str_eq(first, second);
    }
}

Test(definition, a_day_in_a_zone_is_not_24_hours)
{
    g_autofree char *day = canonical(WINDOW("'type':'tumbling','size':'1d','zone':'Europe/Paris'"));
    g_autofree char *hours = canonical(WINDOW("'type':'tumbling','size':'24h','zone':'Europe/Paris'"));
    cr_assert(strstr(day, "\"size\":\"1d\""));
    cr_assert(strstr(hours, "\"size\":\"24h\""));
}

Test(definition, given_names_override_the_callers_defaults)
{
    Error error = {};
    Plan *plan = definition_compile_with(bytes_of("{\"stream\":\"own\"}"), "q", "s", &error);
    cr_assert(plan, "%s", error.detail);
    cr_assert_str_eq(plan_spec(plan)->name, "q");
    cr_assert_str_eq(plan_spec(plan)->streams.items[0], "own");
    plan_free(plan);
}

static const struct {
    const char *text, *pointer, *advice;
} REFUSALS[] = {
    {"[]", "", "Expected an object"},
    {"null", "", "Expected an object"},
    {"{'stream':'s'}", "/name", "required"},
    {"{'name':'q'}", "/stream", "required"},
    {"{'name':'a b','stream':'s'}", "/name", "name"},
    {"{'name':'q','stream':[]}", "/stream", "empty"},
    {"{'name':'q','stream':['a','a']}", "/stream/1", "twice"},
    {"{'name':'q','stream':['a',null]}", "/stream/1", "found null"},
    {"{" NAMED ",'name':'r'}", "/name", "twice"},
    {"{" NAMED ",'Where':'a'}", "/Where", "Did you mean \"where\"?"},
    {"{" NAMED ",'a/b':1}", "/a~1b", "Unknown field"},
    {"{" NAMED ",'delay':'1s'}", "/delay", "move it into \"watermark\""},
    {"{" NAMED ",'time':'ts'}", "/time", "{\"field\": \"ts\"}"},
    {"{" NAMED ",'time':{'field':'ts','unit':'sec'}}", "/time/unit", "Unknown value"},
    {"{" NAMED ",'watermark':{'delay':'1s'}}", "/watermark", "needs event time"},
    {"{" NAMED ",'allowed_lateness':'1s'}", "/allowed_lateness", "needs event time"},
    {"{" NAMED "," COUNTING ",'window':{'type':'tumbling','size':'1m'}}", "/time", "A time window needs"},
    {"{" NAMED ",'window':'1m'}", "/window", "Expected an object such as"},
    {"{" NAMED ",'select':['a']}", "/select", "an object of names"},
    {"{" NAMED ",'select':{'a':'x','a':'y'}}", "/select/a", "twice"},
    {"{" NAMED ",'where':''}", "/where", "empty"},
    {WINDOW("'size':'1m'"), "/window/type", "required"},
    {WINDOW("'type':'tumblng','size':'1m'"), "/window/type", "Did you mean \"tumbling\"?"},
    {WINDOW("'type':'tumbling','size':60"), "/window/size", "with a unit"},
    {WINDOW("'type':'tumbling','size':'60'"), "/window/size", "needs a unit"},
    {WINDOW("'type':'tumbling','size':'0s'"), "/window/size", "at least 1ms"},
    {WINDOW("'type':'tumbling','size':'99999999999999999999y'"), "/window/size", "1000y"},
    {WINDOW("'type':'tumbling','size':'1.5d','zone':'UTC'"), "/window/size", "whole days"},
    {WINDOW("'type':'tumbling','size':'1m','slide':'1s'"), "/window/slide", "A tumbling window has only"},
    {WINDOW("'type':'tumbling','size':'1m','key_by':'k'"), "/window/key_by", "top level"},
    {WINDOW("'type':'sliding','size':'1m'"), "/window/slide", "required"},
    {WINDOW("'type':'session'"), "/window/gap", "required"},
    {WINDOW("'type':'count','size':2.5"), "/window/size", "whole number"},
    {WINDOW("'type':'count','size':1e999"), "/window/size", "whole number"},
    {WINDOW("'type':'count','size':'3'"), "/window/size", "without quotes"},
    {MINUTELY("'watermark':{'delay':'-1s'}"), "/watermark/delay", "at least 0s"},
    {MINUTELY("'watermark':{'advance':'often'}"), "/watermark/advance", "a period such as"},
    {MINUTELY("'trigger':{'purge':'true'}"), "/trigger/purge", "without quotes"},
    {MINUTELY("'top':{'by':'n'}"), "/top/n", "required"},
    {MINUTELY("'retention':{'size':'0B'}"), "/retention/size", "above zero"},
    {"{" TIMED ",'join':{'stream':'t','on':'id'}}", "/join/within", "[\"0s\", \"15m\"]"},
    {"{" TIMED ",'join':{'stream':'t','on':'id','within':['2s','1s']}}", "/join/within", "swap"},
    {"{" TIMED ",'join':{'stream':'t','on':'id','within':['0s',5]}}", "/join/within/1", "with a unit"},
};

Test(definition, refusals_name_the_place_and_the_fix)
{
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSALS); i++) {
        Error error = {};
        cr_assert_null(compile(REFUSALS[i].text, &error), "%s", REFUSALS[i].text);
        cr_expect_eq(error.kind, ERROR_INVALID, "%s", REFUSALS[i].text);
        cr_expect_str_eq(error.pointer, REFUSALS[i].pointer, "%s: at %s", REFUSALS[i].text, error.pointer);
        cr_expect(strstr(error.detail, REFUSALS[i].advice), "%s: %s", REFUSALS[i].text, error.detail);
    }
}

Test(definition, the_size_limit_counts_the_defaults_too)
{
    for (size_t spare = 0; spare <= 60; spare += 60) {
        g_autofree char *long_text = g_strnfill(MAX_DEFINITION_BYTES - spare, 'x');
        g_autofree char *text = g_strdup_printf("{" NAMED ",'where':'a = ~%s~'}", long_text);
        cr_assert_eq(strlen(text) > MAX_DEFINITION_BYTES, spare == 0);
        Error error = {};
        cr_assert_null(compile(text, &error));
        cr_assert_eq(error.kind, ERROR_TOO_LARGE);
    }
}
