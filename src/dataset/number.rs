//! Scores as spreadsheets write them. `1,234` is a thousand in English and barely one in German, so
//! such a value waits until the rest of its column has shown which mark is the decimal one.

/// A score as each convention reads it, and NaN where that one cannot.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    with_point: f32,
    with_comma: f32,
}

impl Reading {
    pub const NONE: Self = Self { with_point: f32::NAN, with_comma: f32::NAN };

    /// `None` for text that is neither a number nor one of the ways that tools write a blank.
    pub fn of(text: &str) -> Option<Self> {
        if ["nan", "na", "n/a", "#n/a", "null", "-"].iter().any(|blank| text.trim().eq_ignore_ascii_case(blank)) {
            return Some(Self::NONE);
        }
        let reading = Self { with_point: read(text, '.', ','), with_comma: read(text, ',', '.') };
        (reading.with_point.is_finite() || reading.with_comma.is_finite()).then_some(reading)
    }
}

fn read(text: &str, decimal: char, thousands: char) -> f32 {
    let text = text.trim();
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let first = groups[0].trim_start_matches(['-', '+']);
    let grouped = (1..=3).contains(&first.len()) && !first.starts_with('0') && groups[1..].iter().all(|g| g.len() == 3);
    let plain = if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) };
    plain.parse().ok().filter(|value: &f32| value.is_finite() && (groups.len() == 1 || grouped)).unwrap_or(f32::NAN)
}

/// What a column has shown of its convention.
#[derive(Default)]
pub struct Convention {
    only_point: usize,
    only_comma: usize,
    /// The first score that the two read differently.
    doubtful: Option<(String, f32)>,
}

impl Convention {
    pub fn observe(&mut self, text: &str, Reading { with_point, with_comma }: Reading) {
        self.only_point += usize::from(with_comma.is_nan() && with_point.is_finite());
        self.only_comma += usize::from(with_point.is_nan() && with_comma.is_finite());
        if (with_point - with_comma).abs() > 0.0 {
            self.doubtful.get_or_insert_with(|| (text.trim().to_owned(), with_point));
        }
    }

    pub fn value(&self, Reading { with_point, with_comma }: Reading) -> Option<f32> {
        let order = if self.only_comma > self.only_point { [with_comma, with_point] } else { [with_point, with_comma] };
        order.into_iter().find(|value| value.is_finite())
    }

    /// Says how doubtful scores were read, if nothing in the column settled it.
    pub fn doubt(&self) -> Option<String> {
        let (text, value) = self.doubtful.as_ref().filter(|_| self.only_point == 0 && self.only_comma == 0)?;
        Some(format!("the score {text} was read as {value}. If that is wrong, save the scores in the form 1234.5"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(texts: &[&str]) -> (Vec<f32>, bool) {
        let mut convention = Convention::default();
        let readings: Vec<_> = texts.iter().map(|text| Reading::of(text).unwrap()).collect();
        texts.iter().zip(&readings).for_each(|(text, reading)| convention.observe(text, *reading));
        (readings.into_iter().map(|reading| convention.value(reading).unwrap()).collect(), convention.doubt().is_some())
    }

    #[test]
    fn a_column_settles_what_its_marks_mean() {
        assert_eq!(column(&["1,234", "7"]), (vec![1234.0, 7.0], true));
        assert_eq!(column(&["1,234", "2,5"]), (vec![1.234, 2.5], false));
        assert_eq!(column(&["1.234", "1.234.567", "0,125"]), (vec![1234.0, 1_234_567.0, 0.125], false));
        assert_eq!(column(&["2.173", "-1,234.5", "1e3"]), (vec![2.173, -1234.5, 1000.0], false));
        assert_eq!(column(&["1\u{a0}234", "1'234", " 5 "]), (vec![1234.0, 1234.0, 5.0], false));
    }

    #[test]
    fn a_blank_is_no_score_and_other_text_is_refused() {
        assert_eq!(["NaN", "N/A"].map(|text| Convention::default().value(Reading::of(text).unwrap())), [None; 2]);
        for text in ["high", "inf", "1,2,3", "1e99", ",", ""] {
            assert!(Reading::of(text).is_none(), "{text}");
        }
    }
}
