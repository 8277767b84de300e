use super::*;
use crate::study::sitting::Action::{self, *};

fn after(sitting: &mut Sitting, actions: impl IntoIterator<Item = Action>) -> (Option<usize>, u8) {
    let screen = actions.into_iter().map(|action| sitting.act(action).unwrap()).last().unwrap();
    (screen.page, screen.criterion)
}

fn points<const N: usize>(points: [u8; N]) -> [Action; N] {
    points.map(|point| Rate(None, point))
}

#[test]
fn four_answers_turn_the_page_and_a_correction_replaces_one() {
    let lab = Lab::new(3, 1, Preset::Paper);
    let mut study = lab.create().unwrap();
    let mut sitting = sit(&mut study, "one");
    assert_eq!(after(&mut sitting, points([1, 2, 6, 3])), (Some(0), 3));
    assert_eq!(after(&mut sitting, points([4])), (Some(1), 0));
    assert_eq!(after(&mut sitting, [Up]), (Some(0), 3));
    assert_eq!(after(&mut sitting, points([5, 2])), (Some(1), 1));

    let mut resumed = sit(&mut study, "one");
    assert_eq!((resumed.screen().page, resumed.screen().ratings), (Some(1), vec![Some(2), None, None, None]));
    assert_eq!(resumed.act(Back).unwrap().ratings, [1, 2, 3, 5].map(Some));
    assert_eq!(after(&mut resumed, points([4])), (Some(0), 1));
    let found = report(study.folder());
    assert_eq!((found.size(), found.ratings.conflicts.len()), (5, 0));
}

#[test]
fn skipped_pages_wait_at_the_end() {
    let lab = Lab::new(3, 1, Preset::Funniness);
    let mut study = lab.create().unwrap();
    let mut sitting = sit(&mut study, "one");
    assert_eq!(
        after(&mut sitting, [ToggleOffensive, Skip, Rate(None, 3), Comment(0, " Cruel ".into()), Skip]),
        (None, 0)
    );
    assert_eq!((sitting.screen().rated, sitting.screen().skipped, sitting.screen().seconds_left), (1, 2, 0.0));
    let first = sitting.act(Revisit).unwrap();
    assert_eq!((first.page, first.offensive, &*first.comment), (Some(0), true, "Cruel"));
    assert_eq!([Skip, Rate(None, 1)].map(|action| after(&mut sitting, [action]).0), [Some(2), None]);
    assert_eq!(report(study.folder()).to_json()["remarks"][0]["comment"], "Cruel");
}

#[test]
fn two_sittings_of_one_rater_share_the_work_and_show_where_they_differ() {
    let lab = Lab::new(4, 1, Preset::Funniness);
    let mut study = lab.create().unwrap();
    let [mut here, mut there] = [(); 2].map(|()| sit(&mut study, "one"));
    after(&mut here, points([1, 1]));
    assert_eq!(after(&mut there, points([5])), (Some(2), 0));
    let [conflict] = &report(study.folder()).ratings.conflicts[..] else { panic!() };
    assert_eq!((conflict.page, conflict.others.len()), (1, 1));

    after(&mut there, [Back, Rate(None, 3)]);
    let settled = report(study.folder());
    assert_eq!((settled.ratings.conflicts.len(), settled.findings[0].means[0].unwrap().value), (0, 2.0));
}

#[test]
fn a_window_that_was_left_behind_keeps_its_keys_on_the_caption_that_it_shows() {
    let lab = Lab::new(3, 1, Preset::Paper);
    let mut study = lab.create().unwrap();
    let [mut here, mut stale] = [(); 2].map(|()| sit(&mut study, "one"));
    after(&mut here, points([1; 8]));
    assert_eq!(after(&mut stale, points([5; 3])), (Some(0), 3));
    assert_eq!(after(&mut stale, points([5])), (Some(2), 0));
    assert_eq!(after(&mut stale, [Up]), (Some(0), 3));
    assert_eq!(report(study.folder()).ratings.conflicts.len(), 4);
}

#[test]
fn an_answer_that_cannot_be_stored_leaves_the_screen_where_it_was() {
    let lab = Lab::new(2, 1, Preset::Funniness);
    let mut study = lab.create().unwrap();
    let mut sitting = sit(&mut study, "one");
    let mut run = |sql| study.store.change(|file| file.execute_batch(sql)).unwrap();
    run("CREATE TRIGGER full BEFORE INSERT ON answers BEGIN SELECT RAISE(FAIL, 'the disk is full'); END");
    let before = sitting.screen();
    assert!(refusal(sitting.act(Rate(None, 2))).contains("the disk is full") && sitting.screen() == before);
    run("DROP TRIGGER full");
    assert_eq!(after(&mut sitting, points([2])), (Some(1), 0));
}
