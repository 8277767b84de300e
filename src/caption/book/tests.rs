use serde_json::Value;

use super::*;

const SMALL: &str = r#"
{"description": "A wet cat glares from a sink.", "lines": [{"mode": "humour", "text": "Rinsed", "grade": 2, "needs": "cat|dog, wet|soak"}, {"mode": "humour", "text": "Revenge", "grade": 2, "needs": "cat, glare"}, {"mode": "sarcasm", "text": "Spa", "grade": 2, "needs": "cat"}]}
{"description": "A dog sleeps on a sofa.", "lines": [{"mode": "humour", "text": "Nap", "grade": 2, "needs": "dog, sleep"}]}
{"description": "A man plays a trombone.", "lines": [{"mode": "humour", "text": "Toot", "grade": 3, "needs": "trombone, person"}]}
"#;

fn find(description: &str) -> Vec<(String, Fit)> {
    Book::parse(SMALL).find(&Scene::described(description), Mode::Humour, [].iter(), 9, |_| true)
}

#[test]
fn a_line_needs_its_subject_and_ranks_by_the_rest_of_its_needs() {
    let found = find("A soaked puppy stands with a man.");
    assert_eq!(
        found.iter().map(|(text, fit)| (text.as_str(), fit.unmet)).collect::<Vec<_>>(),
        [("Rinsed", 0.0), ("Nap", 1.0)]
    );
    assert!((find("A man plays a trombone.")[0].1.nearness - 1.0).abs() < 1e-6);
    assert!(find("").is_empty());
}

#[test]
fn a_star_is_found_by_what_it_names_or_else_by_its_picture() {
    let star = |text: &str, description: Option<&str>| Star {
        picture: String::new(),
        path: Default::default(),
        description: description.map(str::to_owned),
        mode: "humour".into(),
        hashtag: None,
        text: text.into(),
        liking: 3,
    };
    let scene = Some("A small brown yak stands on the grass.");
    let stars = [star("This yak has seen things", scene), star("Lunch, again", scene), star("Yak attack", None)];
    let texts = |description| {
        let is_star = |text: &str| stars.iter().any(|star| star.text == text);
        let found = Book::built_in().find(&Scene::described(description), Mode::Humour, stars.iter(), 9, is_star);
        found.into_iter().map(|(text, _)| text).collect::<Vec<_>>()
    };
    assert_eq!(texts("Two yaks cross a road."), ["This yak has seen things", "Lunch, again"]);
    assert!(texts("A small brown teapot.").is_empty());
}

#[test]
fn the_built_in_book_is_the_teacher_set_s_training_lines_and_no_others() {
    let table = crate::files::in_project("data/teacher/captions.jsonl");
    let table = std::fs::read_to_string(table).unwrap();
    let rows = table.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let wording = |row: Value| dataset::with_hashtag(row["hashtag"].as_str(), row["text"].as_str().unwrap());
    let mut expected: Vec<String> = rows.filter(|row| row["split"] == "train").map(wording).collect();
    let pages = Book::built_in().pages.iter();
    let mut found: Vec<&String> =
        pages.flat_map(|page| page.lines.iter().map(|line| &line.answer).chain([&page.scene.description])).collect();
    expected.sort();
    found.sort();
    assert!(found.into_iter().eq(&expected));
}
