use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;
use crate::caption::Writer;
use crate::caption::scripted::{LINES, Script};
use crate::engine::{Engine, ModelChoice};
use crate::jobs::Event;
use crate::study::assignment::Purpose;

#[test]
fn each_picture_is_seen_by_as_many_raters_as_were_asked_for() {
    let mut lab = Lab::new(14, 3, Preset::Funniness);
    lab.order.staffing = Staffing { raters: 7, per_item: 3, checks: 0, repeats: 0 };
    let (mut study, mut seen) = (lab.create().unwrap(), HashMap::<String, u32>::new());
    for rater in 0..7 {
        let pages = study.booklet(&format!("rater {rater}")).unwrap().pages;
        assert_eq!(pages.len(), 6 * 3);
        pages.iter().for_each(|page| *seen.entry(page.captions[0].text.clone()).or_default() += 1);
    }
    assert!(seen.len() == 14 * 3 && seen.values().all(|raters| *raters == 3));

    let pictures =
        |booklet: Booklet| booklet.pages.iter().map(|page| page.picture).collect::<std::collections::BTreeSet<_>>();
    study.leave_out("rater 4", true).unwrap();
    assert_eq!(pictures(study.booklet("stand-in").unwrap()), pictures(study.booklet("rater 4").unwrap()));
}

#[test]
fn order_and_sides_are_each_rater_s_own_and_stay() {
    let mut lab = Lab::new(40, 3, Preset::Ab);
    (lab.order.staffing.checks, lab.order.staffing.repeats) = (3, 10);
    let mut study = lab.create().unwrap();
    let (first, second) = (study.booklet("First").unwrap(), study.booklet("Second").unwrap());
    assert_eq!((first.pages.len(), &first), (120 + 3 + 10, &study.booklet(" FIRST ").unwrap()));
    assert!(first.pages.iter().zip(&second.pages).filter(|(a, b)| a == b).count() < 20);
    let better_left = first.pages.iter().filter(|page| worth(page, 0) > worth(page, 1)).count();
    assert!((30..103).contains(&better_left), "{better_left}");

    for (page, task) in study.raters().unwrap()[0].tasks.iter().enumerate() {
        let shown = &first.pages[page].captions;
        match task.purpose {
            Purpose::Repeat(of) => {
                let earlier = &first.pages[of as usize].captions;
                assert!(page >= of as usize + 30 && (&shown[0], &shown[1]) == (&earlier[1], &earlier[0]));
            }
            Purpose::Check(answer) => assert!(shown[usize::from(answer) / 2].text.contains("choose this caption")),
            Purpose::Rating => {}
        }
    }
}

#[test]
fn writing_goes_on_where_it_stopped_and_nobody_rates_before_it_ends() {
    let mut lab = Lab::new(4, 1, Preset::Funniness);
    let model = Model::new(ModelChoice::default(), Writer::Quick);
    lab.order.systems.push(("model".to_owned(), Contender::Model(Box::new(model))));
    let (mut study, steps) = (lab.create().unwrap(), AtomicUsize::new(0));
    let mut engine = Engine::new(Arc::new(Script::default()), ModelChoice::default());
    let impatient =
        Reporter::listening(move |event| !matches!(event, Event::Progress(_)) || steps.fetch_add(1, SeqCst) < 2);
    assert!(matches!(writing::write(&mut study, &mut engine, &impatient), Err(Error::Cancelled)));
    assert!(refusal(study.booklet("early")).contains("2 captions must be written first"));

    writing::write(&mut study, &mut engine, &Reporter::silent()).unwrap();
    let pages = study.booklet("later").unwrap().pages;
    assert_eq!(pages.iter().filter(|page| page.captions[0].text == LINES[0]).count(), 4);
    assert!(
        report(study.folder()).ratings.provenance[1].ends_with("built-in adapter, built-in ranker; best of 16, seed 0")
    );
}

#[test]
fn a_table_is_matched_by_content_and_shares_the_picture_s_hashtag() {
    let mut lab = Lab::new(3, 1, Preset::Paper);
    let own = "image,text,hashtag,score\nphoto-0.png,Weak,meh,1\nphoto-0.png,Strong,great,9\nphoto-1.png,Other,tag,1\n";
    fs::write(lab.path("own.csv"), own).unwrap();
    fs::copy(lab.path("photo-0.png"), lab.path("renamed.png")).unwrap();
    fs::write(lab.path("rival.csv"), "image,text,mode\nrenamed.png,A black square.,plain\n").unwrap();
    (lab.order.pictures, lab.order.mode) = (lab.path("own.csv"), Mode::Sarcasm);
    lab.order.systems.push(("rival".to_owned(), Contender::Table(lab.path("rival.csv"))));
    let captions = lab.create().unwrap().captions().unwrap();
    assert_eq!(
        captions.values().flatten().map(|it| it.whole()).collect::<Vec<_>>(),
        ["#great Strong", "#great A black square."]
    );
}

#[test]
fn rows_that_name_no_system_stay_apart_and_a_model_s_hashtag_does_not_give_it_away() {
    let mut lab = Lab::new(1, 1, Preset::Paper);
    fs::write(lab.path("mixed.csv"), "image,text,system\nphoto-0.png,Theirs,rival\nphoto-0.png,Human,\n").unwrap();
    (lab.order.pictures, lab.order.mode) = (lab.path("mixed.csv"), Mode::Sarcasm);
    let model = Model::new(ModelChoice::default(), Writer::Quick);
    lab.order.systems.push(("model".to_owned(), Contender::Model(Box::new(model))));
    let (mut study, mut engine) =
        (lab.create().unwrap(), Engine::new(Arc::new(Script::default()), ModelChoice::default()));
    writing::write(&mut study, &mut engine, &Reporter::silent()).unwrap();
    let all = report(study.folder()).ratings;
    assert_eq!((&*all.systems[1], all.captions[&(0, 1)].as_ref().unwrap().whole()), ("own", "Human".to_owned()));
    assert!(all.captions[&(0, 2)].as_ref().unwrap().hashtag.is_some());
    assert!(study.booklet("one").unwrap().pages.iter().all(|page| page.captions[0].hashtag.is_none()));
}

#[test]
fn raters_do_not_stay_in_fixed_teams() {
    let staffing = Staffing { raters: 4, per_item: 2, checks: 0, repeats: 0 };
    let partners = (1..4).filter(|other| (0..8).any(|item| staffing.deals(item, 0) && staffing.deals(item, *other)));
    assert!(
        partners.count() > 1 && (0..4).all(|share| (0..8).filter(|item| staffing.deals(*item, share)).count() == 4)
    );
}

#[test]
fn a_bad_order_is_refused_and_leaves_nothing() {
    let mut lab = Lab::new(2, 1, Preset::Funniness);
    let good = lab.order.clone();
    type Spoiler = fn(&mut Order);
    let cases: [(Spoiler, &str); 7] = [
        (|order| order.protocol = Preset::Ab.protocol(), "from 2 to 32 systems"),
        (|order| order.systems.push(("OWN".into(), Contender::Own)), "two systems are named"),
        (|order| order.protocol.criteria[0].name = " ".into(), "a criterion needs a name"),
        (|order| order.protocol.points = 10, "from 2 to 9 points"),
        (|order| order.staffing.per_item = 6, "6 of 5 raters"),
        (|order| order.staffing.per_item = 1, "nothing to rate"),
        (|order| order.split = Some(crate::dataset::Split::Test), "none is in the test split"),
    ];
    for (spoil, words) in cases {
        lab.order = good.clone();
        spoil(&mut lab.order);
        assert!(refusal(lab.create()).contains(words), "{words}");
        assert_eq!(fs::read_dir(lab.path("studies")).into_iter().flatten().count(), 0);
    }
    lab.order = good;
    lab.create().unwrap();
    assert!(refusal(lab.create()).contains("something here already"));
    assert!(["../up", ".hidden", "a:b", ""].iter().all(|name| lab.shelf().folder_for(name).is_err()));
}
