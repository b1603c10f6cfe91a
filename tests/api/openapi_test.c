/* The route table and the OpenAPI document name the same requests. tests/http/test_openapi.py checks the replies. */
#include "api/handlers.h"
#include "api/json_read.h"
#include "api/routes.h"

#include <criterion/criterion.h>
#include <glib.h>

static cJSON *document;

static void set_up()
{
    Exchange exchange = {};
    Error error;
    get_openapi(&exchange);
    document = json_parse(buffer_bytes(&exchange.reply.body), &error);
    exchange_free(&exchange);
    cr_assert(document, "%s", error.detail);
}

static void tear_down()
{
    cJSON_Delete(document);
}

TestSuite(openapi, .init = set_up, .fini = tear_down);

static const cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static const cJSON *resolve_parameter(const cJSON *parameter)
{
    const char *reference = cJSON_GetStringValue(member(parameter, "$ref"));
    return reference ? member(member(member(document, "components"), "parameters"), strrchr(reference, '/') + 1)
                     : parameter;
}

static void check_parameters(const Route *route, const cJSON *operation)
{
    size_t count = 0;
    const cJSON *listed;
    cJSON_ArrayForEach(listed, member(operation, "parameters"))
    {
        const cJSON *parameter = resolve_parameter(listed);
        if (strcmp(member(parameter, "in")->valuestring, "query") == 0)
            cr_assert_str_eq(route->parameters[count++], member(parameter, "name")->valuestring);
    }
    cr_assert_null(route->parameters[count], "%s: %s", route->pattern, route->parameters[count]);
}

/* The dashboard's files are no part of the API. */
static bool is_api(const Route *route)
{
    return route->right != RIGHT_NONE || route->handler == get_health;
}

Test(openapi, describes_exactly_the_routes)
{
    size_t route_count, expected = 0, described = 0;
    const Route *routes = route_table(&route_count);
    for (const Route *route = routes; route < routes + route_count; route++) {
        if (!is_api(route))
            continue;
        g_autofree char *method = g_ascii_strdown(route->method, -1);
        const cJSON *operation = member(member(member(document, "paths"), route->pattern), method);
        cr_assert(operation, "%s %s", route->method, route->pattern);
        cr_assert_eq(member(operation, "security") != nullptr, route->right == RIGHT_NONE, "%s", route->pattern);
        check_parameters(route, operation);
        expected++;
    }
    const cJSON *path;
    cJSON_ArrayForEach(path, member(document, "paths"))
    {
        described += (size_t)cJSON_GetArraySize(path) - (member(path, "parameters") != nullptr);
    }
    cr_assert_eq(described, expected);
}
