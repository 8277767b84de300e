//! The rating page in Chromium, through WebDriver.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::studies::study;

const ENTER: &str = "\u{e007}";
const BACKSPACE: &str = "\u{e003}";
const RIGHT: &str = "\u{e014}";
const TRICK: &str = "</script><script>document.title='broken'</script><img src=x onerror=alert(1)> & 😂";

struct Browser {
    driver: Child,
    agent: ureq::Agent,
    address: String,
}

fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Browser {
    /// Its profile and its downloads are in `home`.
    fn open(home: &Path, page: &Path) -> Self {
        let mut driver =
            Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().expect("chromedriver");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port =
            lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()));
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut browser = Self { driver, agent, address: format!("http://127.0.0.1:{}/session", port.unwrap()) };

        let quiet =
            "--headless --disable-gpu --disable-quic --disable-background-networking --disable-component-update";
        let mut flags: Vec<String> = quiet.split(' ').map(String::from).collect();
        flags.push(format!("--user-data-dir={}", home.join("profile").display()));
        // Chromium will not start as root with its sandbox. The folder's owner is whoever runs the test.
        flags.extend(
            (std::os::unix::fs::MetadataExt::uid(&home.metadata().unwrap()) == 0).then(|| "--no-sandbox".to_owned()),
        );
        let options = json!({ "args": flags, "prefs": { "download.default_directory": home } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": options } } }));
        browser.address += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.post("/url", json!({ "url": url::Url::from_file_path(page).unwrap().as_str() }));
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = self.agent.post(format!("{}{path}", self.address)).send(body.to_string()).unwrap();
        let mut answer: Value = response.body_mut().read_to_string().unwrap().parse().unwrap();
        assert!(response.status().is_success(), "{path}: {answer}");
        answer["value"].take()
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    fn text(&self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap().to_owned()
    }

    fn see(&self, text: &str) -> &Self {
        until(text, || self.text().contains(text));
        self
    }

    fn press(&self, keys: &str) -> &Self {
        let strokes: Vec<_> =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({ "type": it, "value": key }))).collect();
        self.post("/actions", json!({ "actions": [{ "type": "key", "id": "keys", "actions": strokes }] }));
        // Until the page has stored them, and shown what follows.
        self.evaluate("queue");
        self
    }

    fn click(&self, selector: &str) -> &Self {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
        self.evaluate("queue");
        self
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.address).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn the_page_is_rated_closed_resumed_saved_and_merged() {
    let (folder, pictures) = (tempfile::tempdir().unwrap(), crate::copy_of("assets/samples"));
    let (home, table) = (folder.path(), pictures.path().join("table.jsonl"));
    let rows = [("cat", "good", TRICK), ("cat", "bad", "Dull"), ("rocket", "good", TRICK), ("rocket", "bad", "Dull")];
    let rows = rows.map(|(name, system, text)| {
        json!({ "image": format!("{name}.jpg"), "system": system, "text": text }).to_string()
    });
    fs::write(&table, rows.join("\n")).unwrap();
    let (page, results) = (home.join("page.html"), home.join("Zoë--b-.punchresults"));
    crate::json(study(home, &["new", "trial", "--system", "own", "--protocol", "paper"]).arg("--pictures").arg(&table));
    crate::json(study(home, &["pack", "trial", "--rater", "Zoë <b>"]).arg("--out").arg(&page));
    let keys = |browser: &Browser| if browser.text().contains(TRICK) { "5432" } else { "1234" };

    let browser = Browser::open(home, &page);
    browser.see("Before you start").see("Zoë <b>").press("1").press(ENTER).see("0 of 4 rated");
    until("the picture", || browser.evaluate("document.getElementById('picture').naturalWidth > 100") == true);
    let first = keys(&browser);
    browser.press(&first[..3]).press("91").see("1 of 4 rated").press(BACKSPACE).press(&first[3..]);
    browser.press("fc").press("=1 café").press(ENTER).press(RIGHT).see("1 skipped");
    browser.press(&keys(&browser)[..2]);
    drop(browser);

    let browser = Browser::open(home, &page);
    browser.see("1 of 4 rated · 1 skipped").press(&keys(&browser)[2..]).see("2 of 4 rated");
    let last = keys(&browser);
    browser.click(&format!("[aria-label='Creativity: {}']", &last[..1])).press(&last[1..]).see("That was the last one");
    browser.click("#revisit").press(keys(&browser)).see("4 of 4 rated").click("#finish");
    until("the results", || results.exists());
    assert_eq!(browser.evaluate("[document.title, document.images.length]"), json!(["Rate captions", 1]));

    let merged = crate::json(study(home, &["merge", "trial"]).arg(&results));
    assert_eq!((&merged["merged"][0]["new"], &merged["conflicts"]), (&(16 + 4).into(), &json!([])));
    let report = crate::json(&mut study(home, &["report", "trial"]));
    let criteria = ["Creativity", "Sarcasticness", "Coherence", "Image-text relation"];
    let means =
        ["good", "bad"].map(|system| criteria.map(|name| report["systems"][system][name]["mean"].as_f64().unwrap()));
    assert_eq!(means, [[5.0, 4.0, 3.0, 2.0], [1.0, 2.0, 3.0, 4.0]]);
    assert_eq!(
        (&report["remarks"][0]["comment"], &report["remarks"][0]["offensive"]),
        (&"=1 café".into(), &true.into())
    );
}
