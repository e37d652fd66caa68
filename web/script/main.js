// Builds the page that the embedded data asks for, and builds it again when the language, the theme or the job changes.
import { ComparisonPage } from "./comparison.js";
import { DashboardPage } from "./dashboard.js";
import { el, fill, keepingFocus } from "./dom.js";
import { preferences, say } from "./preferences.js";
import { ReportPage } from "./report.js";
import { Timespan } from "./timespan.js";

const embedded = JSON.parse(document.getElementById("view").textContent);
const Page = { report: ReportPage, comparison: ComparisonPage, dashboard: DashboardPage }[embedded.view];
const frame = document.body.appendChild(el("div"));
let shownTime = new Timespan();
let page;

function switchButton(id, text, change, lang) {
  const onclick = () => {
    change();
    build();
  };
  return el("button", { type: "button", id, lang, "data-key": id, onclick }, text);
}

function build() {
  const scrolled = scrollY;
  preferences.apply();
  page?.destroy();
  const liveBadge = el("span", { id: "live" });
  page = new Page(shownTime, liveBadge);
  const otherTheme = preferences.theme === "dark" ? say("Light", "浅色") : say("Dark", "深色");
  const bar = el(
    "header",
    { id: "bar" },
    el("b", {}, "oomcast"),
    liveBadge,
    switchButton("language", say("中文", "English"), () => preferences.switchLanguage(), say("zh", "en")),
    switchButton("theme", otherTheme, () => preferences.switchTheme()),
  );
  keepingFocus(frame, () => fill(frame, bar, el("main", {}, page.node)));
  page.show(embedded);
  scrollTo(0, scrolled);
}

preferences.onSystemChange(build);
if (Page === DashboardPage) {
  addEventListener("hashchange", () => {
    shownTime = new Timespan();
    scrollTo(0, 0);
    build();
  });
}
build();
performance.mark("drawn");
