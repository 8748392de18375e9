//! Einstein's notation, as a label for each axis.

use crate::Result;
use crate::error::invalid;

/// A letter's number, with the capitals first, or that of an axis that an ellipsis stands for. Those are counted from the last.
pub(super) type Label = usize;

const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// One more than the highest label.
pub(super) const LABELS: usize = LETTERS.len() + crate::MAX_DIMS;

/// How an error names a label.
pub(super) fn describe(label: Label) -> String {
    LETTERS.get(label..=label).map_or_else(|| "an axis of `...`".to_owned(), |letter| format!("`{letter}`"))
}

pub(super) struct Subscripts {
    pub inputs: Vec<Vec<Label>>,
    pub output: Vec<Label>,
}

/// The letters before an ellipsis and, if there is one, those after it.
struct Written {
    before: Vec<Label>,
    after: Option<Vec<Label>>,
}

impl Written {
    fn parse(text: &str) -> Result<Self> {
        let letters = |part: &str| -> Result<Vec<Label>> {
            let label = |letter: char| {
                LETTERS
                    .find(letter)
                    .ok_or_else(|| invalid!("einsum: `{letter}` in `{text}` is no letter, nor part of its one `...`"))
            };
            part.chars().filter(|&letter| letter != ' ').map(label).collect()
        };
        match text.split_once("...") {
            Some((before, after)) => Ok(Self { before: letters(before)?, after: Some(letters(after)?) }),
            None => Ok(Self { before: letters(text)?, after: None }),
        }
    }

    fn letters(&self) -> usize {
        self.before.len() + self.after.as_ref().map_or(0, Vec::len)
    }

    /// With so many axes for the ellipsis.
    fn labels(self, unnamed: usize) -> Vec<Label> {
        let ellipsis = (0..unnamed).rev().map(|from_last| LETTERS.len() + from_last);
        self.before.into_iter().chain(ellipsis).chain(self.after.unwrap_or_default()).collect()
    }
}

impl Subscripts {
    /// For operands with these numbers of axes.
    pub fn parse(text: &str, ranks: &[usize]) -> Result<Self> {
        let (inputs, output) = text.split_once("->").map_or((text, None), |(inputs, output)| (inputs, Some(output)));
        let terms: Vec<&str> = inputs.split(',').collect();
        if terms.len() != ranks.len() {
            return Err(invalid!("einsum: `{text}` is for {} operands, and there are {}", terms.len(), ranks.len()));
        }
        let mut most_unnamed = 0;
        let mut inputs = Vec::new();
        for (term, &rank) in terms.into_iter().zip(ranks) {
            let written = Written::parse(term)?;
            let unnamed =
                rank.checked_sub(written.letters()).filter(|&unnamed| unnamed == 0 || written.after.is_some());
            let unnamed = unnamed.ok_or_else(|| invalid!("einsum: `{term}` does not fit an operand of {rank} axes"))?;
            most_unnamed = most_unnamed.max(unnamed);
            inputs.push(written.labels(unnamed));
        }

        let uses = |label: Label| inputs.iter().flatten().filter(|&&other| other == label).count();
        let written = match output {
            Some(output) => Written::parse(output)?,
            None => Written {
                before: Vec::new(),
                after: Some((0..LETTERS.len()).filter(|&label| uses(label) == 1).collect()),
            },
        };
        if written.after.is_none() && most_unnamed > 0 {
            return Err(invalid!("einsum: the output of `{text}` needs a `...` for the axes that have no letter"));
        }
        let output = written.labels(most_unnamed);
        for (index, &label) in output.iter().enumerate() {
            if uses(label) == 0 || output[..index].contains(&label) {
                return Err(invalid!(
                    "einsum: the output of `{text}` has {} twice, or no operand has it",
                    describe(label)
                ));
            }
        }
        Ok(Self { inputs, output })
    }
}
