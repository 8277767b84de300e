use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use super::*;
use crate::dataset::{DataSet, Purpose};
use crate::study::export::{self, Format};
use crate::study::owned::Score;
use crate::study::sitting::Action;

fn of_table(text: &str) -> Result<Report> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ratings.csv"), text).unwrap();
    Ratings::of_table(&folder.path().join("ratings.csv"), None, &Reporter::silent()).map(Report::new)
}

/// Through the CSV export and back, the figures are the same.
fn assert_round_trip(lab: &Lab, found: &Report) {
    export::write(found, Format::Csv, &lab.path("out.csv")).unwrap();
    let (back, found) =
        (of_table(&fs::read_to_string(lab.path("out.csv")).unwrap()).unwrap().to_json(), found.to_json());
    for (system, criteria) in found["systems"].as_object().unwrap() {
        for (criterion, own) in criteria.as_object().unwrap() {
            assert_eq!(own["counts"], back["systems"][system][criterion]["counts"]);
        }
    }
    assert_eq!(back["ratings"], found["ratings"]);
}

#[test]
fn the_paper_s_study_recovers_the_planted_order() {
    let mut lab = Lab::new(200, 6, Preset::Paper);
    (lab.order.staffing.checks, lab.order.staffing.repeats) = (4, 20);
    let (mut study, mut random) = (lab.create().unwrap(), ChaCha8Rng::seed_from_u64(0));
    for (rater, lenience) in [-0.4, -0.2, 0.0, 0.2, 0.4].into_iter().enumerate() {
        let results = lab.results(&mut study, &format!("rater {rater}"), &format!("machine {rater}"), |page| {
            let Some(worth) = worth(page, 0) else {
                return page.captions[0].text.bytes().find(u8::is_ascii_digit).unwrap() - b'0';
            };
            let felt = 1.5 + 0.5 * f64::from(worth) + lenience + 0.2 * f64::from(page.picture % 4);
            (felt + random.random_range(-1.0..1.0)).round().clamp(1.0, 5.0) as u8
        });
        exchange::merge(&mut study, &results).unwrap();
    }
    let found = report(study.folder());
    assert_eq!((found.size(), found.notes()), (200 * 6 * 5 * 4, Vec::new()));
    for own in &found.findings {
        assert!(own.means.is_sorted_by(|worse, better| worse.unwrap().value + 0.3 < better.unwrap().value));
        assert!(own.tests.len() == 15 && own.tests.iter().all(|test| test.corrected_p.unwrap() < 0.05));
        assert!((0.1..0.4).contains(&own.kappa.unwrap()) && own.alpha.unwrap() > 0.5);
    }
    let rater = &found.to_json()["raters"]["rater 2"];
    assert_eq!([&rater["conduct"]["checks_passed"], &rater["conduct"]["repeats"]], [4, 80]);
    assert!(rater["conduct"]["seconds_a_page"] == 2.0 && rater["agreement"].as_f64().unwrap() > 0.7);
    let table = found.table(report::Topic::Means);
    assert!(table.rows[5][1].marked && table.rows[4][1].starred && !table.rows[3][1].starred);
    assert_round_trip(&lab, &found);
}

#[test]
fn comparisons_are_unshuffled_and_a_rater_who_always_picks_left_stands_out() {
    let mut lab = Lab::new(60, 3, Preset::Ab);
    lab.order.staffing.repeats = 10;
    let (mut study, mut random) = (lab.create().unwrap(), ChaCha8Rng::seed_from_u64(0));
    for rater in ["a", "b", "c", "lazy"] {
        let results = lab.results(&mut study, rater, rater, |page| match worth(page, 0) > worth(page, 1) {
            _ if rater == "lazy" => 1,
            _ if random.random_bool(0.2) => 2,
            true => 1,
            false => 3,
        });
        exchange::merge(&mut study, &results).unwrap();
    }
    let with = report(study.folder());
    assert_eq!(with.to_json()["raters"]["lazy"]["conduct"]["repeats_same"], 0);
    study.leave_out("lazy", true).unwrap();
    let without = report(study.folder());
    let strengths = without.findings[0].strengths.clone().unwrap().unwrap();
    assert!(strengths.is_sorted_by(|worse, better| worse.value + 1.0 < better.value));
    assert!(without.findings[0].means[2].unwrap().value > 0.85);
    assert_eq!(
        (with.size(), without.size(), without.notes()),
        (720, 540, ["2 of the 5 planned raters are missing", "left out: lazy"].map(String::from).into())
    );
    assert_round_trip(&lab, &without);
}

#[test]
fn scores_are_held_against_the_people_and_the_best_captions_become_training_data() {
    let lab = Lab::new(4, 3, Preset::Funniness);
    let mut study = lab.create().unwrap();
    let results = lab.results(&mut study, "one", "laptop", |page| 1 + 2 * worth(page, 0).unwrap());
    exchange::merge(&mut study, &results).unwrap();
    for (name, sign) in [("right", 1.0), ("wrong", -1.0)] {
        let score = |at: u32| Score {
            item: at / 3,
            system: at % 3,
            name: name.into(),
            source: String::new(),
            value: Some(sign * f64::from(at % 3)),
        };
        study.add_scores(&(0..12).map(score).collect::<Vec<_>>()).unwrap();
    }
    let mut sitting = sit(&mut study, "two");
    sitting.act(Action::ToggleOffensive).unwrap();
    let found = report(study.folder());
    let scores = found.to_json()["scores"].clone();
    assert_eq!(
        [0, 1].map(|at| json!([scores[at]["spearman"], scores[at]["pairs_in_order"]])),
        [json!([1.0, 1.0]), json!([-1.0, 0.0])]
    );

    for out in [lab.path("training.jsonl"), lab.path("elsewhere/training.jsonl")] {
        export::write_training(&study, &found, Some("funniness"), &out).unwrap();
        let set = DataSet::open(&out, Purpose::Ranking, &Reporter::silent()).unwrap();
        let captions: Vec<_> = set.pictures.iter().flat_map(|picture| &picture.captions).collect();
        assert!(
            captions.len() == 11 && captions.iter().all(|it| *it.answer != sitting.booklet.pages[0].captions[0].text)
        );
        assert!(captions.iter().all(|it| set.score(it) == Some(f32::from(it.answer.as_bytes()[6] - b'0') / 2.0)));
    }
}

#[test]
fn names_and_comments_stay_text_in_every_export() {
    let mut lab = Lab::new(2, 1, Preset::Funniness);
    lab.order.systems[0].0 = "=SUM(A1)".to_owned();
    lab.order.protocol.criteria[0].name = "[50% | fun_*]".to_owned();
    let mut study = lab.create().unwrap();
    let mut sitting = sit(&mut study, "@rater");
    for action in
        [Action::Comment(0, "+1 \\input{x} </script>\n\"a\",b".into()), Action::Rate(None, 2), Action::Rate(None, 3)]
    {
        sitting.act(action).unwrap();
    }
    let found = report(study.folder());
    let [sheet, lines, markdown, latex] = [Format::Csv, Format::Jsonl, Format::Markdown, Format::Latex].map(|format| {
        export::write(&found, format, &lab.path("out")).unwrap();
        fs::read_to_string(lab.path("out")).unwrap()
    });
    let cells: Vec<_> = csv::Reader::from_reader(sheet.as_bytes()).records().map(Result::unwrap).collect();
    assert!(cells.len() == 2 && cells.iter().flatten().all(|cell| !cell.starts_with(['=', '+', '-', '@'])));
    assert_eq!(lines.lines().next().unwrap().parse::<Value>().unwrap()["system"], "=SUM(A1)");
    assert!(markdown.contains(r"| \[50% \| fun\_\*\] |") && markdown.contains(r#"\\input{x} \</script\> "a",b |"#));
    assert!(
        latex.contains(r"{[}50\% \textbar{} fun\_{*}]") && latex.contains(r"\textbackslash{}input\{x\} \textless{}/")
    );
    assert!(found.to_svg().unwrap().contains(">[50% | fun_*]</text>"));
    assert_round_trip(&lab, &found);
    let mut ratings = found.ratings;
    ratings.hide_names();
    assert!(!Report::new(ratings).to_json().to_string().contains("@rater"));
}

const HEADER: &str = "item,system,rater,criterion,rating\n";

#[test]
fn a_table_as_spreadsheets_save_it_reads_the_same() {
    let clean = format!("{HEADER}1,A,x,fun,4\n1,A,y,fun,5\n2,A,x,fun,1\n2,A,y,fun,2\n");
    let saved = "\u{feff}My ratings;;\r\n\r\nRating; Item ;SYSTEM;Rater;Criterion;Notes\r\n4,0;1;A;x;fun;\r\n;;;;;\r\n\
                 5;1;a ;y;Fun;ok\r\n\"1\";2;A;x;fun\r\n2;2;A;Y;fun\r\n2;2;A;y;fun\r\nNA;3;A;y;fun\r\n;4;A;y;fun\r\n";
    let [mut clean, mut saved] = [&*clean, saved].map(|text| of_table(text).unwrap().to_json());
    assert_eq!([&mut clean, &mut saved].map(|report| report["notes"].take().as_array().unwrap().len()), [0, 5]);
    assert_eq!((&clean["systems"]["A"]["fun"]["mean"], &clean), (&3.0.into(), &saved));
}

#[test]
fn a_name_is_the_same_however_its_accents_are_stored() {
    let found = of_table(&format!("{HEADER}é,Café,x,fun,4\ne\u{301},Cafe\u{301},y,fun,2\n")).unwrap().to_json();
    assert_eq!(
        (&found["systems"]["Café"]["fun"]["mean"], &found["agreement"]["fun"]["units"]),
        (&3.0.into(), &1.into())
    );
}

#[test]
fn agreement_on_comparisons_does_not_depend_on_the_order_of_the_systems() {
    let rows = (0..90).map(|at| {
        let pair = ["A,B", "A,C", "B,C"][at / 3 % 3];
        format!("{},{pair},r{},fun,{}\n", at / 9, at % 3, if at % 7 == 0 || at / 3 % 5 == 0 { -1 } else { 1 })
    });
    let rows = rows.collect::<String>();
    let [first, second] = ["", "0,B,C,r0,fun,\n"].map(|lead| {
        let found = of_table(&format!("item,system,against,rater,criterion,rating\n{lead}{rows}")).unwrap();
        [
            found.findings[0].kappa.unwrap(),
            found.findings[0].alpha.unwrap(),
            found.to_json()["raters"]["r1"]["agreement"].as_f64().unwrap(),
        ]
    });
    assert!(first.iter().zip(second).all(|(first, second)| (first - second).abs() < 1e-12), "{first:?} {second:?}");
}

#[test]
fn a_bad_row_names_its_line() {
    for (row, words) in [
        ("1,A,y,fun,7", "line 3: the rating 7 is off the scale"),
        ("1,A,y,fun,2.5", "line 3: the rating 2.5 is off the scale"),
        ("1,A,y,fun,good", "line 3: the rating \"good\" is not a number"),
        ("1,,y,fun,1", "line 3: the row has no \"system\""),
        ("1,A,x,fun,5", "line 3: this rater gave the same caption another rating on line 2"),
    ] {
        let refusal = refusal(of_table(&format!("{HEADER}1,A,x,fun,4\n{row}\n")));
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(
        refusal(of_table(HEADER)).contains("no ratings") && refusal(of_table("a,b\n")).contains("columns named item")
    );
}

#[test]
fn thin_ratings_are_not_defined_with_the_reason_and_never_nan() {
    for (rows, words) in [
        ("1,A,x,fun,4\n2,A,x,fun,1\n1,B,x,fun,\n", "nothing was rated by two raters"),
        ("1,A,x,fun,3\n1,A,y,fun,3\n2,B,x,fun,3\n2,B,y,fun,3\n", "the ratings do not vary"),
        ("1,A,x,fun,\n", "there are no ratings"),
    ] {
        let found = of_table(&format!("{HEADER}{rows}")).unwrap();
        let agreement = &found.to_json()["agreement"]["fun"];
        for name in ["fleiss_kappa", "krippendorff_alpha"] {
            assert!(agreement[name].is_null() && agreement["reasons"][name] == format!("not defined: {words}"));
        }
        let text: String = found.tables().iter().map(|table| table.to_plain()).collect();
        assert!(text.contains(words) && !text.contains("NaN") && !text.contains("inf"), "{text}");
    }
}
