//! All that is known of one caption. Asked for a map or a saliency, it answers at once or says what it needs, so the
//! window can show whatever is ready and send for the rest.

use std::ops::Range;

use super::integral::{self, Integral};
use super::rollout::Plan;
use super::{Branch, Depths, Layers, Map, Method, Probe, Settings, Target, Text, TokenMethod, Trace, what_if};
use crate::error::{Error, Result};
use crate::jobs::Reporter;

/// What is explained. The default is the whole caption.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Focus {
    pub tokens: Option<Range<usize>>,
    /// With one token: why it, and not this one.
    pub foil: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Traces(Vec<Branch>),
    Rollout(Plan),
    Occlusion(usize),
    Integral(Branch),
}

pub enum Finding {
    Traces(Vec<(Branch, Trace)>),
    Rollout(Plan, Map),
    /// A map for each term.
    Occlusion(usize, Vec<Map>),
    Integral(Branch, Integral),
}

impl Need {
    pub fn meet(&self, probe: &mut dyn Probe, reporter: &Reporter) -> Result<Finding> {
        Ok(match self.clone() {
            Self::Traces(branches) => {
                Finding::Traces(probe.trace(&branches, reporter).map(|it| branches.into_iter().zip(it).collect())?)
            }
            Self::Rollout(plan) => probe.rollout(&plan, reporter).map(|map| Finding::Rollout(plan, map))?,
            Self::Occlusion(grid) => Finding::Occlusion(grid, what_if::occlusion(probe, grid, reporter)?),
            Self::Integral(branch) => {
                integral::integrate(probe, &branch, reporter).map(|it| Finding::Integral(branch, it))?
            }
        })
    }
}

pub struct Explanation {
    pub text: Text,
    pub depths: Depths,
    /// Of the whole caption.
    pub whole: Trace,
    findings: Vec<Finding>,
}

impl Explanation {
    /// With the usual rollouts and Grad-CAM, and with `each_token` whatever any choice of words needs of them.
    pub fn new(probe: &mut dyn Probe, each_token: bool, reporter: &Reporter) -> Result<Self> {
        let (depths, count) = (probe.depths(), probe.term_count());
        let rollouts = depths.methods().iter().filter(|method| method.is_rollout());
        let rollouts =
            rollouts.map(|method| Need::Rollout(Settings::of(*method).rollout(&depths)).meet(probe, reporter));
        let mut findings = rollouts.collect::<Result<Vec<_>>>()?;

        let singles = (0..count).filter(|_| each_token && count > 1).map(|token| token..token + 1);
        let branches: Vec<Branch> = singles.chain(std::iter::once(0..count)).map(Branch::of).collect();
        let mut traces = probe.trace(&branches, reporter)?;
        let whole = traces.pop().ok_or_else(|| Error::Panic("a gradient is missing".to_owned()))?;
        findings.push(Finding::Traces(branches.into_iter().zip(traces).collect()));
        Ok(Self { text: probe.text().clone(), depths, whole, findings })
    }

    pub fn learn(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// `ask`'s answer, once whatever it needs has been measured.
    pub fn answer<T>(
        &mut self,
        probe: &mut dyn Probe,
        reporter: &Reporter,
        ask: impl Fn(&Self) -> Result<T, Need>,
    ) -> Result<T> {
        loop {
            match ask(self) {
                Ok(answer) => return Ok(answer),
                Err(need) => self.learn(need.meet(probe, reporter)?),
            }
        }
    }

    /// The judge has one term, whichever tokens are chosen.
    pub fn terms(&self, focus: &Focus) -> Range<usize> {
        let all = 0..self.whole.terms.len();
        focus
            .tokens
            .clone()
            .filter(|tokens| self.depths.target == Target::Generator && tokens.end <= all.end)
            .unwrap_or(all)
    }

    /// Each chosen token is traced on its own, so that any choice of words is a sum of what is known.
    fn traces(&self, focus: &Focus) -> Result<Vec<&Trace>, Need> {
        let terms = self.terms(focus);
        if terms.len() == self.whole.terms.len() {
            return Ok(vec![&self.whole]);
        }
        let known =
            self.findings.iter().flat_map(|it| if let Finding::Traces(traces) = it { &traces[..] } else { &[] });
        let find = |branch: &Branch| known.clone().find(|(own, _)| own == branch).map(|(_, trace)| trace);
        let branches = terms.map(|token| Branch { foil: focus.foil, ..Branch::of(token..token + 1) });
        let found: Option<Vec<&Trace>> = branches.clone().map(|branch| find(&branch)).collect();
        found.ok_or_else(|| Need::Traces(branches.filter(|branch| find(branch).is_none()).collect()))
    }

    /// `settings` must have passed [`Settings::check`].
    pub fn map(&self, settings: Settings, focus: &Focus) -> Result<Map, Need> {
        let Settings { layers, head, grid, .. } = settings.in_full(&self.depths);
        let layers = layers.map_or(0..0, Layers::range);
        match settings.method {
            Method::Rollout | Method::RolloutPlain => {
                let plan = settings.rollout(&self.depths);
                let known = self.findings.iter().find_map(|finding| match finding {
                    Finding::Rollout(own, map) if *own == plan => Some(map.clone()),
                    _ => None,
                });
                known.ok_or(Need::Rollout(plan))
            }
            Method::Gradcam => {
                Ok(Map::sum(self.traces(focus)?.iter().flat_map(|trace| &trace.relevance[layers.clone()])))
            }
            Method::Attention => {
                let (traces, heads) = (self.traces(focus)?, head.map_or(0..self.depths.heads, |head| head..head + 1));
                let maps = traces
                    .iter()
                    .flat_map(|trace| &trace.attention[layers.clone()])
                    .flat_map(|all| &all[heads.clone()]);
                Ok(Map::sum(maps).scaled(((self.terms(focus).len() * layers.len() * heads.len()) as f32).recip()))
            }
            Method::Occlusion => {
                let known = self.findings.iter().find_map(|finding| match finding {
                    Finding::Occlusion(own, maps) if Some(*own) == grid => {
                        Some(Map::sum(maps[self.terms(focus)].iter()))
                    }
                    _ => None,
                });
                known.ok_or(Need::Occlusion(grid.unwrap_or(1)))
            }
        }
    }

    pub fn integral(&self, focus: &Focus) -> Result<&Integral, Need> {
        let branch = Branch { foil: focus.foil, maps: false, ..Branch::of(self.terms(focus)) };
        let known = self.findings.iter().find_map(|finding| match finding {
            Finding::Integral(own, integral) if *own == branch => Some(integral),
            _ => None,
        });
        known.ok_or(Need::Integral(branch))
    }

    /// For each token but the end token. Those that the focus does not depend on have 0.
    pub fn saliency(&self, method: TokenMethod, focus: &Focus) -> Result<Vec<f32>, Need> {
        let parts: Vec<&Vec<f32>> = match method {
            TokenMethod::GradientNorm => self.traces(focus)?.into_iter().map(|trace| &trace.norms).collect(),
            TokenMethod::GradientInput => self.traces(focus)?.into_iter().map(|trace| &trace.products).collect(),
            TokenMethod::IntegratedGradients => vec![&self.integral(focus)?.shares],
        };
        let sum =
            |token: usize| parts.iter().filter_map(|values| values.get(token)).fold(0.0, |sum, value| sum + value);
        Ok((0..self.text.spans.len()).map(sum).collect())
    }

    /// The saliency for each token in turn.
    pub fn matrix(&self, method: TokenMethod) -> Result<Vec<Vec<f32>>, Need> {
        let row = |token: usize| self.saliency(method, &Focus { tokens: Some(token..token + 1), foil: None });
        (0..self.whole.terms.len()).map(row).collect()
    }
}
