// Showing the page, and taking keys and clicks. Text from the pack only ever goes into `textContent`.

const $ = (id) => document.getElementById(id);
let isReading = true;
let shownPage = null;
let savedAnswers = 0;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function complain(text) {
  Object.assign($("problem"), { textContent: text, hidden: !text });
}

const source = (page) => `data:image/jpeg;base64,${pictures[pages[page].picture]}`;

function showProgress() {
  const rated = [...pages.keys()].filter(isRated);
  const left = [...pages.keys()].filter(isOpen).length;
  const skipped = END - rated.length - left;
  const seconds = rated.map((page) => byPage[page].reduce((sum, one) => sum + one.spent_ms / 1000, 0)).sort((a, b) => a - b);
  const pace = seconds.length >= 3 ? seconds[seconds.length >> 1] : extras.usual_seconds;
  const facts = [at.page < END && `Item ${at.page + 1}`, `${rated.length} of ${END} rated`, skipped && `${skipped} skipped`, left && `about ${Math.ceil((left * pace) / 60)} min left`];
  $("progress").textContent = facts.filter(Boolean).join(" · ");
  Object.assign($("bar"), { max: END, value: END - left });
  Object.assign($("revisit"), { textContent: `Rate the ${skipped} skipped`, hidden: !skipped });
}

function show() {
  showProgress();
  $("welcome").hidden = !isReading;
  $("end").hidden = isReading || at.page < END;
  $("rating").hidden = isReading || at.page === END;
  if (at.page < END && shownPage !== at.page) {
    $("picture").src = source(at.page);
    $("captions").replaceChildren();
    for (const { hashtag, text } of pages[at.page].captions) {
      const card = add($("captions"), "div");
      if (hashtag) add(card, "bdi", `#${hashtag}`, "hashtag");
      add(card, "bdi", text);
    }
    $("comment").value = comment(at.page);
    for (const page of openPages(at.page + 1).slice(0, 2)) Object.assign(new Image(), { src: source(page) }).decode().catch(() => {});
  }
  shownPage = at.page;
  if (at.page === END) return;
  [...$("scales").children].forEach((scale, criterion) => {
    scale.classList.toggle("current", criterion === at.criterion);
    if (criterion === at.criterion && innerWidth > 760) scale.scrollIntoView({ block: "nearest" });
    const given = rating(at.page, criterion);
    scale.querySelectorAll("button").forEach((button, place) => button.setAttribute("aria-pressed", given === place + 1));
  });
  $("flag").setAttribute("aria-pressed", isSet(at.page, "offensive"));
}

// Actions wait their turn. One that was meant for a page that has gone, or that follows a failure, is dropped.
let queue = Promise.resolve();
let failures = 0;
function act(name, ...values) {
  const [page, failuresBefore] = [at.page, failures];
  queue = queue.then(async () => {
    if (name !== "comment" && (page !== at.page || failures !== failuresBefore)) return;
    try {
      await actions[name](...values);
      if (database) complain("");
    } catch (error) {
      failures += 1;
      complain(`That answer could not be stored (${error?.message ?? "no cause given"}). Save the results, then try again.`);
    }
    show();
  });
}

async function saveResults() {
  await queue;
  await catchUp().catch(() => {});
  const name = `${booklet.rater_name.replace(/[^\p{L}\p{N}]/gu, "-")}.punchresults`;
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(resultsFile()), download: name }).click();
  savedAnswers = answers.size;
}

// A double click, or Space on a button that was left with the focus, would answer for the next page too.
function onSingleClick(button, action) {
  button.onclick = ({ detail: clicks }) => {
    if (clicks > 0) button.blur();
    if (clicks < 2) action();
  };
}

function read(wantsInstructions) {
  isReading = wantsInstructions;
  at.since = performance.now();
  show();
}

const KEYS = { Backspace: "up", ArrowUp: "up", ArrowDown: "down", ArrowLeft: "back", ArrowRight: "skip", s: "skip", f: "flag" };

function onKey(event) {
  if (event.target === $("comment")) {
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) $("comment").blur();
    return;
  }
  if (isReading || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // By its place too, since some keyboards have their digits under Shift.
  const digit = /^[1-9]$/.exec(key)?.[0] ?? /^Digit([1-9])$/.exec(event.code)?.[1];
  if (digit) act("rate", Number(digit));
  else if (KEYS[key]) act(KEYS[key]);
  else if (key === "c") $("comment").focus();
  else return;
  event.preventDefault();
}

async function start() {
  $("rater").textContent = booklet.rater_name;
  $("instructions").textContent = protocol.instructions;
  $("legend").textContent = $("ends").textContent = extras.legend;
  protocol.criteria.forEach(({ name, question }, criterion) => {
    add($("criteria"), "dt", name);
    add($("criteria"), "dd", question);
    const scale = add($("scales"), "div");
    add(scale, "strong", name);
    add(scale, "p", question, "hint");
    const row = add(scale, "div", "", "row");
    for (let point = 1; point <= protocol.points; point++) {
      const button = add(row, "button", protocol.compares ? `${point}  ${["Left", "Tie", "Right"][point - 1]}` : point);
      button.setAttribute("aria-label", `${name}: ${button.textContent}`);
      onSingleClick(button, () => act("rate", point, criterion));
    }
  });
  await openDatabase().catch(() => {
    database = null;
    complain("This browser will not keep your progress. Save the results before you close the page.");
  });

  for (const [id, name] of Object.entries({ back: "back", return: "back", skip: "skip", flag: "flag", revisit: "revisit" })) {
    onSingleClick($(id), () => act(name));
  }
  $("save").onclick = $("finish").onclick = saveResults;
  $("help").onclick = () => read(true);
  $("begin").onclick = () => read(false);
  $("comment").onchange = () => act("comment", shownPage, $("comment").value);
  document.onkeydown = onKey;
  window.onbeforeunload = (event) => {
    const isTyping = shownPage < END && $("comment").value.trim() !== comment(shownPage);
    if (isTyping || (!database && answers.size > savedAnswers)) event.preventDefault();
  };
  turnTo(nextOpen(0));
  read(answers.size === 0);
  $("begin").focus();
}

start();
