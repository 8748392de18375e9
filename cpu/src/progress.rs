//! Tells a caller how far long work has come.

use std::cell::RefCell;
use std::rc::Rc;

use crate::{Device, Result};

type Watcher = Rc<dyn Fn(&str, f64)>;

thread_local! {
    static WATCHER: RefCell<Option<Watcher>> = const { RefCell::new(None) };
}

/// Runs `work`. Meanwhile the long functions of [`stats`](crate::stats), [`image`](crate::image) and tables that this thread calls give `watcher`
/// the name of their stage and the share of it that is done. They wait for the device before each report.
pub fn watched<T>(watcher: impl Fn(&str, f64) + 'static, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Watcher>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCHER.set(self.0.take());
        }
    }
    let _outer = Restore(WATCHER.replace(Some(Rc::new(watcher))));
    work()
}

pub(crate) fn report(stage: &str, share: f64, device: &Device) -> Result<()> {
    let Some(watcher) = WATCHER.with_borrow(Clone::clone) else { return Ok(()) };
    device.synchronize().map(|()| watcher(stage, share))
}
