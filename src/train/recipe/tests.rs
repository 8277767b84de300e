use super::*;
use crate::train::loss::Kernel;

#[test]
fn a_refusal_names_the_key_and_its_line() {
    for (text, expected) in [
        ("seed = 1\n\n[lora]\nrnak = 4", "line 4: lora.rnak: unknown key `rnak`, expected one of `rank`"),
        ("\n[optimizer]\nclip = 1", "line 2: optimizer: unknown key"),
        ("[lora]\nalpha = 2\nrank = 0", "line 3: lora.rank: 0 is not from 1 to 256"),
        ("[lora]\r\nrank = -1", "line 2: lora.rank: invalid value"),
        ("\nschedule.epochs = 1.5", "line 2: schedule.epochs: invalid type"),
        ("\n\nloss = { kernel = \"cubic\" }", "line 3: loss.kernel: unknown value `cubic`"),
        ("[optimiser]\nlearning_rate = nan", "line 2: optimiser.learning_rate: NaN is not from"),
        ("[optimiser]\nlearning_rate = \"1e-3\"", "line 2: optimiser.learning_rate: invalid type"),
        ("[optimiser]\nlearning_rate = 0,001", "line 2: "),
        ("[data]\nvalid_fraction = 1", "line 2: data.valid_fraction: 1 is not from 0 to 0.9"),
        ("seed = 1\nseed = 2", "line 2: duplicate key, in `seed = 2`"),
        (&format!("a = {}", "[".repeat(50_000)), "line 1: "),
    ] {
        let refusal = Recipe::parse(text).unwrap_err();
        assert!(refusal.starts_with(expected) && refusal.len() < 400, "{refusal}");
    }
}

#[test]
fn every_number_has_a_range_that_holds_its_default() {
    let mut recipe = Recipe::default();
    assert_eq!(recipe.fault(), None);
    let mut numbers: Vec<_> =
        recipe.flattened().into_iter().filter(|(_, value)| value.parse::<f64>().is_ok()).map(|(key, _)| key).collect();
    let switches: Vec<_> = recipe.flattened().into_iter().filter(|(_, value)| value.parse::<bool>().is_ok()).collect();
    let mut ranged: Vec<_> = recipe.settings().iter().map(|setting| setting.key).collect();
    ranged.retain(|key| !switches.iter().any(|(own, _)| own == key));
    numbers.sort();
    ranged.sort();
    assert_eq!(numbers, ranged);
}

#[test]
fn the_manual_lists_every_key() {
    let manual = include_str!("../../../docs/recipes.md");
    let recipe =
        Recipe::parse("data = { path = 'a', min_score = 1 }\nmachine.gpu = 'a'\nmodel.score_models = 'a'").unwrap();
    for (key, _) in recipe.flattened() {
        assert!(manual.contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn the_presets_are_the_files_and_survive_saving() {
    let folder = crate::files::in_project("recipes");
    for preset in &PRESETS {
        let mut recipe = Recipe::open(&folder.join(format!("{}.toml", preset.name))).unwrap();
        assert_eq!(Recipe::parse(&recipe.to_toml().unwrap()).unwrap(), recipe);
        assert!(recipe.data.path.take().is_none_or(|path| path.is_absolute()));
        assert_eq!(preset.recipe(), recipe);
    }
    Recipe::open(&folder.join("tiny.toml")).unwrap().check_data().unwrap();
}

#[test]
fn a_sweep_changes_only_the_loss() {
    let recipe = Recipe::parse("loss.kernel = 'cross-entropy'\nlora.rank = 2").unwrap();
    assert_eq!(recipe.loss.kernel, Kernel::None);
    let (names, recipes): (Vec<_>, Vec<_>) = recipe.sweep().into_iter().unzip();
    assert_eq!(names, ["cross-entropy", "linear", "gaussian", "sigmoid-2", "sigmoid-4", "sigmoid-6", "sigmoid-8"]);
    assert_eq!(recipes[0], recipe);
    assert_eq!(recipes[3].differences(&recipe), ["loss.alpha = 2.0", "loss.kernel = \"sigmoid\""]);
}

#[test]
fn a_keyword_may_be_in_any_letter_case_and_a_path_keeps_its_own() {
    let recipe = Recipe::parse("model.kind = 'ClipCap'\ndata = { mode = 'Sarcasm', path = 'My Set' }").unwrap();
    assert_eq!(recipe, Recipe::parse("model.kind = 'clipcap'\ndata = { mode = 'sarcasm', path = 'My Set' }").unwrap());
    assert_eq!(recipe.data.path, Some("My Set".into()));
}
