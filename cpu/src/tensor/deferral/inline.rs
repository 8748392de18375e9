//! Taking recipes into an expression, and deciding when to compute them instead.

use std::sync::Arc;

use parking_lot::lock_api::RawMutex as _;
use smallvec::SmallVec;

use super::pending::{self, Age, Draft, Held, List, Recipe};
use super::{Maker, is_allowed_on, limits};
use crate::backend::Buffer;
use crate::tensor::expr::{Kind, max_nodes};
use crate::tensor::tape;
use crate::{Device, DeviceKind, Expr, Result, Tensor};

/// After this many expressions have taken a recipe in, it is computed.
const MAX_USES: u32 = 8;
/// A loop such as `x = f(x); history[i] = x` runs its chain in each turn, each time a longer one, which is another kernel to
/// compile. So a chain is computed once it has outlasted kernels this often.
const MAX_TURNS: u32 = 3;
/// The nodes of a kernel that are left for what a reduction or an assignment adds to a recipe.
const SPARE_NODES: u32 = 8;
/// A CPU stores so many elements at almost no cost.
const FITS_THE_CACHE: usize = 1 << 17;
/// The cuts that are remembered.
const MAX_CUTS: usize = 32;

/// What it costs a device to store a result, as against computing it again.
struct Prices {
    /// A launch takes as long as this many cheap operations on one element.
    launch: usize,
    /// Computing every element this often takes about as long as storing it and reading it back.
    evaluations: usize,
}

/// For a result of `len` elements.
fn prices(device: &Device, len: usize) -> Prices {
    if device.kind() == DeviceKind::Cpu {
        Prices { launch: 1 << 12, evaluations: if len <= FITS_THE_CACHE { 1 } else { 2 } }
    } else {
        Prices { launch: 1 << 22, evaluations: 4 }
    }
}

/// The highest [cost](Expr::cost) of a recipe with `rank` axes.
fn max_cost(rank: usize) -> u32 {
    max_nodes(rank as u32).saturating_sub(SPARE_NODES)
}

impl Recipe {
    /// Whether to compute `tensor`, a view of this buffer, for each of `len` elements, and not to store it.
    fn is_worth_inlining(&self, tensor: &Tensor, len: usize) -> bool {
        // To read a copy is no cheaper than to read its source. A fill has nothing to compile, and with its number in place of
        // the array, the first turn of a loop would need a kernel of its own.
        if self.value.0.weight == 1 {
            return !self.value.is_number();
        }
        let own_len = self.layout.len();
        let prices = prices(&self.device, own_len);
        // A large part of an array is seldom the only one that is wanted, and a CPU has no arithmetic to spare.
        let is_part_on_cpu = self.device.kind() == DeviceKind::Cpu && (own_len / 2..own_len).contains(&tensor.len());
        let free = if is_part_on_cpu { 0 } else { own_len.saturating_mul(prices.evaluations) };
        let repeated = self.evaluations.saturating_add(len).saturating_sub(free);
        self.uses < MAX_USES && (repeated == 0 || repeated.saturating_mul(self.value.cost() as usize) <= prices.launch)
    }
}

/// What must be computed before an expression can go on. The caller has unlocked the list when it removes or drops one.
pub(super) enum Obstacle {
    Pending(Arc<Buffer>),
    /// A chain that has grown too long, with its recipe.
    Chain(Arc<Buffer>, Expr),
}

impl Obstacle {
    pub fn remove(self) -> Result<()> {
        match self {
            Self::Pending(storage) => pending::compute(&storage),
            // Chains that feed each other, as positions and velocities do, all start again. What follows a cut then does not
            // depend on what came before it. They are about as long as each other, and a much shorter one is only a part.
            Self::Chain(storage, value) => {
                let maker = Maker::this_thread();
                let end = pending::lock().next_serial;
                let half = value.cost() / 2;
                let is_related = |recipe: &Recipe| {
                    recipe.maker.records_with(&maker)
                        && recipe.value.costs_more_than(half)
                        && recipe.value.shares_an_input_with(&value)
                };
                pending::compute_where(|recipe| recipe.is_for(&storage) || recipe.serial < end && is_related(recipe))
            }
        }
    }
}

/// An expression with no pending tensor in it.
pub(super) struct Inlined {
    pub value: Expr,
    /// The recipes that it has taken in: the position of each in the list, and its buffer.
    sources: SmallVec<[(usize, Arc<Buffer>); 3]>,
    len: usize,
}

impl List {
    /// Puts recipes in place of the pending tensors of `expr`, which is to be computed for each element of `shape`.
    pub fn inline(&mut self, expr: &Expr, shape: &[usize], maker: &Maker) -> Result<Inlined, Obstacle> {
        let len = shape.iter().product();
        let mut sources = SmallVec::<[(usize, Arc<Buffer>); 3]>::new();
        if !expr.may_be_pending() {
            return Ok(Inlined { value: expr.clone(), sources, len });
        }
        let limit = max_cost(shape.len());
        let value = expr.with_operands_replaced(&mut |operand| {
            let Some(tensor) = operand.0.tensor().filter(|tensor| tensor.is_pending()) else { return Ok(None) };
            let obstacle = || Obstacle::Pending(tensor.storage.clone());
            let position = self.position(&tensor.storage).expect("a pending buffer has a recipe");
            let recipe = &self.recipes[position];
            // A replay must read what was there before the graph, and not compute it again.
            let is_from_before_the_graph = maker.records_apart_from(&recipe.maker);
            let is_gathered = matches!(operand.0.kind, Kind::Gather(..));
            if is_gathered || is_from_before_the_graph || !recipe.is_worth_inlining(tensor, len) {
                return Err(obstacle());
            }
            if self.was_cut_before(&recipe.value, limit) {
                return Err(Obstacle::Chain(tensor.storage.clone(), recipe.value.clone()));
            }
            sources.push((position, tensor.storage.clone()));
            recipe.value.seen_through(&recipe.layout, &tensor.view).map(Some).ok_or_else(obstacle)
        })?;

        if value.costs_more_than(limit)
            && let Some((position, storage)) =
                sources.iter().max_by_key(|(position, _)| self.recipes[*position].value.cost())
        {
            if self.cuts.len() == MAX_CUTS {
                self.cuts.remove(0);
            }
            let longest = &self.recipes[*position].value;
            self.cuts.push(longest.signature());
            return Err(Obstacle::Chain(storage.clone(), longest.clone()));
        }
        Ok(Inlined { value, sources, len })
    }

    /// Whether a long chain ends as one did that was cut.
    ///
    /// A loop such as `x = f(x)` builds a chain without end. Cut at the limit each time, its pieces would each start at
    /// another place in the body, and each be compiled. Cut at the same place, they are all one kernel.
    fn was_cut_before(&self, value: &Expr, limit: u32) -> bool {
        !self.cuts.is_empty() && value.costs_more_than(limit / 2) && self.cuts.contains(&value.signature())
    }

    /// Notes that the expression will be computed.
    pub fn charge(&mut self, inlined: &Inlined) {
        for &(position, _) in &inlined.sources {
            let recipe = &mut self.recipes[position];
            recipe.uses += 1;
            recipe.evaluations = recipe.evaluations.saturating_add(inlined.len);
        }
    }

    /// Locks the recipes that a kernel is about to run.
    pub fn hold(&mut self, inlined: &Inlined, held: &mut Held) -> Result<(), Obstacle> {
        for (position, storage) in &inlined.sources {
            held.try_lock(&self.recipes[*position]).ok_or_else(|| Obstacle::Pending(storage.clone()))?;
        }
        self.kernels += u64::from(!inlined.sources.is_empty());
        Ok(())
    }

    /// The recipe for `expr`, or `None` if it must be computed now.
    pub fn recipe_for(&mut self, expr: &Expr, shape: &[usize], maker: &Maker) -> Result<Option<Draft>, Obstacle> {
        let mut can_wait = self.replays == 0;
        expr.for_each_tensor(&mut |tensor| {
            let deferral = tensor.storage.deferral();
            can_wait &= deferral.is_pending() || deferral.admit_reader();
            // Nobody tells of another library's writes.
            can_wait &= !deferral.is_shared() || maker.fusing_thread.is_some();
        });
        if !can_wait {
            return Ok(None);
        }
        let inlined = self.inline(expr, shape, maker)?;
        let mut turns = 0;
        for (position, storage) in &inlined.sources {
            let source = &self.recipes[*position];
            let own_turns = source.age.turns + u32::from(source.age.kernels < self.kernels);
            if own_turns >= MAX_TURNS {
                return Err(Obstacle::Chain(storage.clone(), source.value.clone()));
            }
            turns = turns.max(own_turns);
            // A kernel that is running may overwrite the recipe's inputs. One of a fused function may read shared memory.
            if storage.deferral().recipe_lock.is_locked()
                || source.maker.fusing_thread.is_some_and(|own| Some(own) != maker.fusing_thread)
            {
                return Err(Obstacle::Pending(storage.clone()));
            }
        }
        self.charge(&inlined);
        Ok(Some(Draft { value: inlined.value, age: Age { turns, kernels: self.kernels } }))
    }
}

impl Expr {
    /// Whether it is small enough to be a recipe, or to take some in, for `rank` axes.
    #[inline]
    pub(super) fn suits_deferral(&self, rank: usize) -> bool {
        !self.costs_more_than(max_cost(rank))
    }
}

impl Tensor {
    /// As [`Self::fill_fresh`], but the tensor is left pending if it can be. It is dense, and has the value's dtype.
    pub(in crate::tensor) fn fill_later(&self, value: &Expr) -> Result<()> {
        if tape::is_running() {
            return self.fill_on_tape(value, &|value| self.fill_later(value));
        }
        if self.is_empty() || !is_allowed_on(&self.device) || !value.suits_deferral(self.ndim()) {
            return self.fill_fresh_from(value);
        }
        let maker = Maker::this_thread();
        loop {
            let mut list = pending::lock();
            match list.recipe_for(value, self.shape(), &maker) {
                Ok(Some(recipe)) => {
                    list.add(self, recipe, maker);
                    return limits::keep(list, &self.device);
                }
                Ok(None) => {
                    drop(list);
                    return self.fill_fresh_from(value);
                }
                Err(obstacle) => {
                    drop(list);
                    obstacle.remove()?;
                }
            }
        }
    }
}

/// Has `launch` run `expr` for each element of `shape`, with the recipes of its pending tensors in it. The kernel may write
/// only to new tensors.
#[inline]
pub(in crate::tensor) fn fused(expr: &Expr, shape: &[usize], launch: impl FnOnce(&Expr) -> Result<()>) -> Result<()> {
    if !expr.may_be_pending() || !expr.suits_deferral(shape.len()) || shape.contains(&0) {
        return launch(expr);
    }
    let (value, _held) = held_with_recipes(expr, shape)?;
    launch(&value)
}

fn held_with_recipes(expr: &Expr, shape: &[usize]) -> Result<(Expr, Held)> {
    let maker = Maker::this_thread();
    loop {
        let mut held = Held::new();
        let mut list = pending::lock();
        let outcome = list.inline(expr, shape, &maker).and_then(|inlined| {
            list.hold(&inlined, &mut held)?;
            list.charge(&inlined);
            Ok(inlined.value)
        });
        drop(list);
        match outcome {
            Ok(value) => return Ok((value, held)),
            Err(obstacle) => {
                drop(held);
                obstacle.remove()?;
            }
        }
    }
}
