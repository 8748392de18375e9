//! The list of recipes, and computing them.
//!
//! One lock guards the list. It is held only to look and to decide: nothing is launched, waited for or freed under it.
//! A kernel that has a recipe in it runs under that recipe's own lock, so a writer who needs the recipe waits for the kernel.

use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::Maker;
use crate::backend::fork::HeldOff;
use crate::backend::{Buffer, FORGET_RECIPE, recording};
use crate::plan::layout::View;
use crate::tensor::flat::Flat;
use crate::tensor::tape;
use crate::{Device, Expr, Result, Tensor};

/// The most tensors that one kernel writes.
const MAX_OUTPUTS: usize = 8;

/// How to compute a pending buffer.
pub(super) struct Recipe {
    pub storage: Weak<Buffer>,
    /// The dense view of the whole buffer.
    pub layout: View,
    pub device: Device,
    /// It has the layout's dtype, broadcasts to its shape, and fits one kernel.
    pub value: Expr,
    pub maker: Maker,
    /// Later recipes have higher ones.
    pub serial: u64,
    /// The expressions that have taken it in, and the elements that they have.
    pub uses: u32,
    pub evaluations: usize,
    pub age: Age,
}

/// How often a chain of recipes has gone on growing after a kernel had run.
#[derive(Clone, Copy)]
pub(super) struct Age {
    pub turns: u32,
    /// The list's count of kernels when its last operation was added.
    pub kernels: u64,
}

/// What a pending tensor is to be.
pub(super) struct Draft {
    pub value: Expr,
    pub age: Age,
}

impl Recipe {
    pub fn is_for(&self, storage: &Buffer) -> bool {
        ptr::eq(self.storage.as_ptr(), storage)
    }

    /// Whether one loop can write both this and `other`, each in the order of its memory.
    pub fn is_laid_out_like(&self, other: &View, device: &Device) -> bool {
        self.device == *device && self.layout.shape == other.shape && self.layout.memory_order() == other.memory_order()
    }
}

pub(super) struct List {
    /// Oldest first.
    pub recipes: Vec<Recipe>,
    pub next_serial: u64,
    /// The graphs that are being replayed.
    pub replays: u32,
    /// The [signatures](Expr::signature) at which long chains have been cut, latest last.
    pub cuts: Vec<u64>,
    /// The kernels that have had recipes in them.
    pub kernels: u64,
}

static LIST: Mutex<List> =
    Mutex::new(List { recipes: Vec::new(), next_serial: 0, replays: 0, cuts: Vec::new(), kernels: 0 });

pub(super) struct Locked {
    list: MutexGuard<'static, List>,
    _held_off: HeldOff,
}

#[inline]
pub(super) fn lock() -> Locked {
    let _held_off = HeldOff::new();
    Locked { list: LIST.lock(), _held_off }
}

impl Deref for Locked {
    type Target = List;

    fn deref(&self) -> &List {
        &self.list
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut List {
        &mut self.list
    }
}

impl List {
    #[inline]
    pub fn position(&self, storage: &Buffer) -> Option<usize> {
        self.recipes.iter().rposition(|recipe| recipe.is_for(storage))
    }

    /// Makes `tensor` pending. It is new and dense, and no other thread has it.
    #[inline]
    pub fn add(&mut self, tensor: &Tensor, Draft { value, age }: Draft, maker: Maker) {
        FORGET_RECIPE.get_or_init(|| forget);
        tensor.storage.deferral().set_pending(true);
        self.recipes.push(Recipe {
            storage: Arc::downgrade(&tensor.storage),
            layout: tensor.view.clone(),
            device: tensor.device.clone(),
            value,
            maker,
            serial: self.next_serial,
            uses: 0,
            evaluations: 0,
            age,
        });
        self.next_serial += 1;
    }

    /// The caller must drop the result after it has unlocked the list.
    #[must_use]
    fn remove(&mut self, storage: &Buffer) -> Option<Recipe> {
        storage.deferral().set_pending(false);
        self.position(storage).map(|position| self.recipes.remove(position))
    }
}

fn forget(storage: &Buffer) {
    let recipe = lock().remove(storage);
    drop(recipe);
}

/// A pending tensor, and what a kernel is to write to it.
pub(super) struct Output {
    pub tensor: Tensor,
    pub value: Expr,
}

/// The recipes that one kernel has in it. Their locks are held until this is dropped, which must be after the list's is.
#[derive(Default)]
pub(super) struct Held {
    /// A fork must not copy a lock that is held. It comes first, since freeing another library's memory may wait for Python.
    held_off: Option<HeldOff>,
    locked: SmallVec<[Arc<Buffer>; 4]>,
    /// Those that the kernel stores too.
    pub outputs: SmallVec<[Output; 2]>,
    /// A buffer whose lock another thread has.
    busy: SmallVec<[Arc<Buffer>; 1]>,
}

impl Held {
    /// Takes the recipe's lock, unless another thread has that, or is dropping the buffer.
    pub fn try_lock(&mut self, recipe: &Recipe) -> Option<Arc<Buffer>> {
        if let Some(storage) = self.locked.iter().find(|storage| recipe.is_for(storage)) {
            return Some(storage.clone());
        }
        let storage = recipe.storage.upgrade()?;
        if !storage.deferral().recipe_lock.try_lock() {
            self.busy.push(storage);
            return None;
        }
        self.locked.push(storage.clone());
        Some(storage)
    }

    /// Call it before the list is locked.
    #[inline]
    pub fn new() -> Self {
        let mut held = Self::default();
        held.held_off = Some(HeldOff::new());
        held
    }

    /// Makes the recipe's buffer an output, if the kernel has room for it beside `others`. Returns whether it did.
    pub fn try_add_output(&mut self, recipe: &Recipe, others: &[Expr]) -> bool {
        if !self.outputs.is_empty() || !others.is_empty() {
            let outputs = self.outputs.iter().map(|output| &output.value);
            let values: SmallVec<[Expr; 4]> = outputs.chain(others).chain([&recipe.value]).cloned().collect();
            if values.len() > MAX_OUTPUTS || !Expr::share_one_kernel(&values, recipe.layout.shape.len()) {
                return false;
            }
        }
        let Some(storage) = self.try_lock(recipe) else { return false };
        let tensor = Tensor::from_parts(storage, &recipe.device, recipe.layout.clone());
        self.outputs.push(Output { tensor, value: recipe.value.clone() });
        true
    }

    /// Runs the kernel, which writes the outputs and then, if there is one, the `assignment`.
    ///
    /// # Safety
    /// All that it writes must have one shape and one device, to which the values broadcast. They may read the assigned
    /// tensor only element for element.
    pub unsafe fn launch(&self, assignment: Option<(&Tensor, &Expr)>) -> Result<()> {
        let outputs = self.outputs.iter().map(|output| (&output.tensor, &output.value));
        let stores: SmallVec<[(&Tensor, &Expr); 2]> = outputs.chain(assignment).collect();
        let mut flat = Flat::default();
        let terms: SmallVec<[_; 2]> = stores.iter().map(|(tensor, value)| flat.add(value, tensor.dtype())).collect();
        for (&(tensor, _), term) in stores.iter().zip(terms) {
            let view = flat.operands.write_at_once(tensor);
            flat.store(view, term);
        }
        let (last, _) = stores[stores.len() - 1];
        // SAFETY: the caller vouches for the shapes and the assignment, and no recipe reads a pending buffer.
        unsafe { flat.run(&last.device, &last.view) }?;

        for output in &self.outputs {
            // The output still has the value, so this frees nothing.
            drop(lock().remove(&output.tensor.storage));
        }
        Ok(())
    }

    fn unlock(&self) {
        for storage in &self.locked {
            // SAFETY: `try_lock` took each of these locks, on this thread.
            unsafe { storage.deferral().recipe_lock.unlock() };
        }
    }

    /// Waits until the other threads are done with the recipes that this could not lock. It has locked none itself.
    fn wait(&self) {
        for storage in &self.busy {
            let lock = &storage.deferral().recipe_lock;
            lock.lock();
            // SAFETY: this thread has just taken it.
            unsafe { lock.unlock() };
        }
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        self.unlock();
    }
}

/// Computes a buffer, if it is still pending.
#[inline(never)]
pub(super) fn compute(storage: &Buffer) -> Result<()> {
    compute_where(|recipe| recipe.is_for(storage))
}

/// Computes recipes until none is `wanted`. Those that have an input in common share a kernel, which reads it once.
pub(super) fn compute_where(wanted: impl Fn(&Recipe) -> bool) -> Result<()> {
    // A tape has recorded each when it was put off.
    while tape::paused(|| compute_some(&wanted))? {}
    Ok(())
}

/// Computes the first recipe that is `wanted`, or waits for the thread that is using it. Returns whether there was one.
fn compute_some(wanted: &dyn Fn(&Recipe) -> bool) -> Result<bool> {
    let mut held = Held::new();
    let mut list = lock();
    let mut recipes = list.recipes.iter().filter(|recipe| recipe.storage.strong_count() > 0 && wanted(recipe));
    let Some(first) = recipes.next() else { return Ok(false) };
    if !held.try_add_output(first, &[]) {
        drop(list);
        held.wait();
        return Ok(true);
    }
    for other in recipes {
        if other.is_laid_out_like(&first.layout, &first.device)
            && other.maker.records_with(&first.maker)
            && other.value.shares_an_input_with(&first.value)
        {
            held.try_add_output(other, &[]);
        }
    }
    let maker = first.maker.clone();
    list.kernels += 1;
    drop(list);

    // SAFETY: the outputs have one shape and device, and each value broadcasts to its own.
    let launch = || unsafe { held.launch(None) };
    if maker.records_with(&Maker::this_thread()) {
        launch()?;
    } else {
        maker.recorder.inspect(|recorder| recorder.has_lost_a_step.store(true, Relaxed));
        recording::paused(launch)?;
    }
    Ok(true)
}
