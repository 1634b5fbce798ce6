/* One self-contained page, without scripts, for a log or a fleet. The verdict comes first. */
#include "tools/html/page.h"

#include "tools/caveats.h"
#include "tools/commands.h"
#include "tools/wording.h"

static const char style[] =
    ":root{color-scheme:light dark;--ink:#1c2330;--dim:#5b6575;--line:#d5dae2;--paper:#fff;--shade:#f3f5f8;"
    "--pass:#17692f;--fail:#b3261e;--error:#7a2e9e;--skip:#7a5c00;--bar:#3b6fb6}"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ef;--dim:#9aa4b4;--line:#39414e;--paper:#14181f;"
    "--shade:#1e242e;--pass:#6fd08c;--fail:#ff8f87;--error:#d7a0f2;--skip:#e2c15a;--bar:#79a8e8}}"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:90rem;"
    "margin:0 auto;padding:1.2rem}"
    "h1{font-size:1.35rem;margin:0;color:var(--tone)}h2{font-size:1.15rem;margin:2rem 0 .5rem}"
    "h3{font-size:1rem;margin:.9rem 0 .3rem}p{margin:.3rem 0}h1,h3,p,pre,li{overflow-wrap:anywhere}"
    ".pass{--tone:var(--pass)}.fail,.wrong{--tone:var(--fail)}.error{--tone:var(--error)}"
    ".skip,.partial{--tone:var(--skip)}header ul{margin:.4rem 0 0;padding-left:1.2rem}"
    "header,article{border-left:6px solid var(--tone);background:var(--shade);padding:.7rem 1rem;margin:.8rem 0}"
    "article h3{margin-top:0;color:var(--tone)}.dim,summary{color:var(--dim)}summary{cursor:pointer}"
    ".kind{border:1px solid var(--dim);border-radius:4px;padding:0 .4em;margin-right:.5em;font-weight:600}"
    "pre{font:inherit;white-space:pre-wrap;margin:.3rem 0}.scroll{overflow-x:auto}"
    "table{border-collapse:collapse;font-size:.9rem}th,td{text-align:left;vertical-align:top;padding:.15rem .6rem;"
    "border-bottom:1px solid var(--line)}th{vertical-align:bottom}"
    "td.pass,td.fail,td.error,td.skip,td.partial,tr.wrong{color:var(--tone)}td.fail,td.error,tr.wrong{font-weight:700}"
    "td.fail,td.error,tr.wrong{background:color-mix(in srgb,var(--tone) 14%,transparent)}"
    ".record,.code{font-family:ui-monospace,monospace;font-size:.82rem}.record td{padding:0 .6rem}"
    ".grid td{white-space:nowrap}.fleet td:first-child,.skips td:first-child{min-width:13rem;overflow-wrap:anywhere}"
    ".caveat,.lost{color:var(--skip)}.caveat{font-size:.82rem}"
    ".grid .column,.grid td+td{text-align:center}"
    ".fleet .column span{writing-mode:vertical-rl;transform:rotate(180deg);font-weight:400}"
    ".fleet .column,.fleet td.mark{padding:.15rem .1rem;line-height:1.2;text-align:center}"
    ".counts .column,.counts td+td{text-align:right}"
    ".charts{display:flex;flex-wrap:wrap;gap:.8rem 2rem}figure{margin:0;max-width:22rem}"
    "figcaption{font-weight:600;overflow-wrap:anywhere}.histogram td{border:0;padding:0 .4rem 0 0}"
    ".histogram td:first-child{text-align:right}"
    ".bar{display:inline-block;height:.8em;min-width:1px;background:var(--bar);margin-right:.4em}";

const char *get_verdict_class(enum status status, bool is_partial)
{
    switch (status) {
    case STATUS_PASS:
        return is_partial ? "partial" : "pass";
    case STATUS_FAIL:
        return "fail";
    case STATUS_UNTESTED:
        return "skip";
    default:
        return "error";
    }
}

void open_fold(xmlTextWriter *page, const char *summary, bool unfolded)
{
    open_tag(page, "details", NULL);
    if (unfolded)
        put_attribute(page, "open", "open");
    put_element(page, "summary", NULL, "%s", summary);
}

static void put_meta(xmlTextWriter *page, const char *key, const char *value, const char *content)
{
    open_tag(page, "meta", NULL);
    put_attribute(page, key, "%s", value);
    if (content)
        put_attribute(page, "content", "%s", content);
    xmlTextWriterEndElement(page);
}

/* Leaves the body and its header open. */
static void open_page(xmlTextWriter *page, enum status status, bool is_partial, const char *verdict)
{
    xmlTextWriterWriteDTD(page, BAD_CAST "html", NULL, NULL, NULL);
    open_tag(page, "html", NULL);
    put_attribute(page, "lang", "en");
    open_tag(page, "head", NULL);
    put_meta(page, "charset", "utf-8", NULL);
    put_meta(page, "name", "viewport", "width=device-width,initial-scale=1");
    put_element(page, "title", NULL, "pmutest: %s", get_verdict_word(status, is_partial));
    put_element(page, "style", NULL, "%s", style);
    close_tag(page);
    open_tag(page, "body", NULL);
    open_tag(page, "header", get_verdict_class(status, is_partial));
    put_element(page, "h1", NULL, "%s", verdict);
}

static void put_caveats(xmlTextWriter *page, const struct log *log)
{
    g_autoptr(GArray) caveats = list_caveats(log);
    if (!caveats->len)
        return;
    open_tag(page, "ul", nullptr);
    for (uint32_t i = 0; i < caveats->len; i++)
        put_element(page, "li", nullptr, "%s", g_array_index(caveats, struct caveat, i).text);
    close_tag(page);
}

static void put_log(xmlTextWriter *page, const struct log *log)
{
    open_page(page, log->status, is_partial(log), verdict_line(log));
    open_tag(page, "p", NULL);
    put_element(page, "span", "kind", "%s", kind_names[log->kind]);
    put_text(page, " %s, from %s", log_machine(log), log_title(log));
    close_tag(page);
    put_caveats(page, log);
    for_each (entry, limit, log->limits)
        if (limit_matters(log, limit))
            put_element(page, "p", NULL, "Host: %s", limit_advice(log, limit));
    close_tag(page);
    put_failures(page, log);
    put_results(page, log);
    put_coverage(page, log);
    put_figures(page, log);
    put_remarks(page, log);
    put_identity(page, log);
}

static void put_fleet(xmlTextWriter *page, const GPtrArray *logs)
{
    g_autofree char *verdict = fleet_line(logs);
    open_page(page, fleet_status(logs), count_partial_logs(logs), verdict);
    close_tag(page);
    put_fleet_results(page, logs, false);
    put_fleet_failures(page, logs);
    put_fleet_results(page, logs, true);
    put_fleet_remarks(page, logs);
}

void write_html(FILE *out, const GPtrArray *logs)
{
    xmlTextWriter *page = open_markup(out);
    if (logs->len == 1)
        put_log(page, logs->pdata[0]);
    else
        put_fleet(page, logs);
    close_markup(page);
}
