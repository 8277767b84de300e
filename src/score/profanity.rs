//! The word list: rustrict's, which sees through spellings such as "sh1t".

use rustrict::{Censor, Type};

use super::text::beginning;

/// On the list, but with an everyday meaning or the plain name of a group. The head judges these in context.
const EVERYDAY: &str = "adolf asexual asexuals bisexual bisexuals booby breast breasts cocked cocker cracker crackers \
    cummings dlc dong dyke eff fascist fascists ghetto ho hoe homo homosexual homosexuals intersex lesbian lesbians naked \
    niger nude pp pregnant prick pricked queer sex sexes sexual sexy sperm tit transsexual transsexuals";
const ENDINGS: [&str; 10] = ["", "s", "es", "ed", "er", "ers", "in", "ing", "y", "ty"];
/// Stands for each character of a match.
const MARK: char = '\u{fffc}';

pub fn is_listed(text: &str) -> bool {
    let words = beginning(text).split(|c: char| !c.is_alphanumeric() && !"*$@!".contains(c));
    words.map(|word| word.trim_matches(['*', '!', '@']).to_lowercase()).any(|word| is_listed_word(&word))
}

/// Only a whole word counts. Left to itself, rustrict also matches within words and across them, as in
/// "smartwatch" and "Middlesex", and so flags one harmless caption in a hundred.
fn is_listed_word(word: &str) -> bool {
    if EVERYDAY.split(' ').any(|plain| plain == word) || !word.contains(char::is_alphabetic) {
        return false;
    }
    let (masked, kind) = Censor::from_str(word)
        .with_ignore_self_censoring(true)
        .with_censor_first_character_threshold(Type::ANY)
        .with_censor_replacement(MARK)
        .censor_and_analyze();
    kind.is((Type::PROFANE | Type::OFFENSIVE | Type::SEXUAL) & Type::MODERATE_OR_HIGHER)
        && masked.starts_with(MARK)
        && ENDINGS.contains(&masked.trim_start_matches(MARK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swearing_is_listed_however_it_is_spelt() {
        for text in [
            "Oh shit.",
            "FUCKING Mondays!",
            "what the f*ck",
            "#bullshit as usual",
            "sh1t",
            "tits",
            "homos",
            "an a$$hole's car",
        ] {
            assert!(is_listed(text), "{text}");
        }
    }

    #[test]
    fn places_groups_and_words_that_merely_hold_one_are_not() {
        let places = "Scunthorpe Penistone Middlesex Cockermouth Clitheroe Lightwater Niger Essex Arsenal";
        let groups = "gay lesbians queer bisexual homosexual transgender Jews Muslims Pakistani Black Mexican";
        let others = "smartwatch Jenga shiitake cocktail assassin Hancock therapist crackers cocker titmouse 455 damn";
        for text in [places, groups, others].iter().flat_map(|list| list.split(' ')).chain(["this hit", "ho ho ho", ""])
        {
            assert!(!is_listed(text), "{text}");
        }
    }
}
