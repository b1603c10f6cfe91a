"""The dashboard's files, and the lists that it pages through."""

import re

from conftest import counting


def test_the_page_and_all_that_it_names_come_from_the_program(server):
    page = server.request("GET", "/")
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    paths = re.findall(r'(?:src|href)="([^#"]+)"', page.body.decode())
    assert "web/library/chart.min.js" in paths
    assert {server.request("GET", f"/{path}").status for path in paths} == {200}
    assert server.request("GET", "/web/app/missing.js").status == 404


def test_an_unchanged_file_is_not_sent_again(server):
    tag = server.request("GET", "/web/app/main.js").headers["ETag"]
    assert server.request("GET", "/web/app/main.js", None, {"If-None-Match": tag}).status == 304
    assert server.request("GET", "/web/app/dom.js", None, {"If-None-Match": tag}).status == 200


def test_lists_are_searched_and_paged_by_name(server):
    for name in ("b-two", "a-one", "c-TWO", "d"):
        assert server.request("POST", "/v1/queries", counting(name=name, stream=name)).status == 201
    for kind in ("queries", "streams"):
        for parameters, names in {
            "limit=2": ["a-one", "b-two"],
            "limit=2&after=b-two": ["c-TWO", "d"],
            "search=Two": ["b-two", "c-TWO"],
            "search=two&after=b-two&limit=5": ["c-TWO"],
            "search=&after=d": [],
        }.items():
            assert [item["name"] for item in server.get(f"/v1/{kind}?{parameters}")[kind]] == names
        assert server.request("GET", f"/v1/{kind}?limit=0").status == 400
