//! The order in which to multiply the operands, two at a time.

use super::subscripts::Label;

/// A bit for each label.
pub(super) type LabelSet = u128;

/// Up to this many operands, every order is tried.
const EXHAUSTIVE: usize = 5;

pub(super) fn set_of(labels: &[Label]) -> LabelSet {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// What is known of a whole product.
pub(super) struct Problem<'a> {
    /// By label.
    pub lens: &'a [usize],
    pub output: LabelSet,
}

impl Problem<'_> {
    fn size(&self, mut labels: LabelSet) -> f64 {
        let mut size = 1.0;
        while labels != 0 {
            size *= self.lens[labels.trailing_zeros() as usize] as f64;
            labels &= labels - 1;
        }
        size
    }

    /// The labels that the output, or a term other than the `excepted`, still needs.
    pub fn needed(&self, terms: &[LabelSet], excepted: &[usize]) -> LabelSet {
        let others = terms.iter().enumerate().filter(|(index, _)| !excepted.contains(index));
        others.fold(self.output, |needed, (_, labels)| needed | labels)
    }

    fn product(&self, terms: &[LabelSet], [first, second]: [usize; 2]) -> LabelSet {
        (terms[first] | terms[second]) & self.needed(terms, &[first, second])
    }

    /// The two of at least two terms to multiply next, with the lower index first.
    pub fn next_pair(&self, terms: &[LabelSet]) -> [usize; 2] {
        if terms.len() <= EXHAUSTIVE {
            return self.cheapest(terms).0;
        }
        // The pair that shrinks most, among those that share a label if any do.
        let score = |pair @ [first, second]: [usize; 2]| {
            let growth = self.size(self.product(terms, pair)) / (self.size(terms[first]) + self.size(terms[second]));
            (terms[first] & terms[second] == 0, growth)
        };
        let scored = pairs(terms.len()).map(|pair| (pair, score(pair)));
        scored.min_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).expect("there are two terms").0
    }

    /// The first pair of the order with the fewest multiplications, and their number.
    fn cheapest(&self, terms: &[LabelSet]) -> ([usize; 2], f64) {
        let cost = |pair @ [first, second]: [usize; 2]| {
            let mut rest = terms.to_vec();
            rest[first] = self.product(terms, pair);
            rest.remove(second);
            let later = if rest.len() > 1 { self.cheapest(&rest).1 } else { 0.0 };
            (pair, self.size(terms[first] | terms[second]) + later)
        };
        pairs(terms.len()).map(cost).min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are two terms")
    }
}

fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

#[cfg(test)]
mod tests {
    use super::{Problem, set_of};

    #[test]
    fn a_chain_that_ends_in_a_vector_starts_there() {
        for matrices in [2, 4, 9] {
            let mut terms: Vec<_> = (0..matrices).map(|index| set_of(&[index, index + 1])).collect();
            terms.push(set_of(&[matrices]));
            let problem = Problem { lens: &[100; 10], output: set_of(&[0]) };
            let [first, second] = problem.next_pair(&terms);
            assert_eq!(second, first + 1);
            assert!(first + 1 == matrices, "it starts with {first} of {matrices} matrices");
        }
    }
}
