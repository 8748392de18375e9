//! A tree of clusters in Newick's format, which programs for phylogenies read.

use super::hierarchy::children;
use super::named;
use crate::error::invalid;
use crate::{DType, Result, Tensor};

/// What is still to be written.
enum Step {
    Cluster(usize),
    Text(String),
}

/// A name as one label. It is quoted unless it is plain, since brackets, commas and colons are syntax, and a bare underscore
/// stands for a space. A label cannot hold a line break.
fn label(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    if is_plain { name.to_owned() } else { format!("'{}'", name.replace(char::is_control, " ").replace('\'', "''")) }
}

/// A [`linkage`](super::linkage) table as one line of Newick. The points have these `names`, or else their numbers from 1.
///
/// A merge lies at half its height above the leaves, so the path between two points is as long as the merge that joins them is
/// high.
pub fn newick(table: &Tensor, names: Option<&[String]>) -> Result<String> {
    named("newick", || {
        let children = children(table)?;
        let count = children.len() + 1;
        if let Some(names) = names.filter(|names| names.len() != count) {
            return Err(invalid!("there are {} names for {count} points", names.len()));
        }
        let heights = table.select(1, 2)?.to_dtype(DType::F64)?.to_vec::<f64>()?;
        if let Some(row) = heights.iter().position(|height| !height.is_finite()) {
            return Err(invalid!("row {row} of the linkage table has the height {}", heights[row]));
        }
        let level = |cluster: usize| cluster.checked_sub(count).map_or(0.0, |merge| heights[merge] / 2.0);

        // A tree may be as deep as it has points, which is too deep for recursion.
        let mut pending = vec![Step::Text(";\n".to_owned()), Step::Cluster(2 * children.len())];
        let mut text = String::new();
        while let Some(step) = pending.pop() {
            match step {
                Step::Text(part) => text += &part,
                Step::Cluster(point) if point < count => {
                    text += &names.map_or_else(|| (point + 1).to_string(), |names| label(&names[point]));
                }
                Step::Cluster(cluster) => {
                    let [left, right] = children[cluster - count];
                    let branch = |child, end| Step::Text(format!(":{:?}{end}", level(cluster) - level(child)));
                    text.push('(');
                    pending.extend([branch(right, ')'), Step::Cluster(right), branch(left, ','), Step::Cluster(left)]);
                }
            }
        }
        Ok(text)
    })
}
