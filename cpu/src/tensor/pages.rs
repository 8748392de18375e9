//! The host's copies of the device memory that this thread has last read single elements from.
//!
//! To read one element from a GPU takes as long as to read a few thousand. A program that decides on one element, as in
//! `if x[i] > 0`, mostly goes on to its neighbours. A copy lasts until its buffer is written to.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Weak};

use super::Tensor;
use super::expr::Bits;
use crate::Result;
use crate::backend::{Buffer, Version};

const PAGE_BYTES: usize = 16 << 10;
const MAX_PAGES: usize = 8;

struct Page {
    storage: Weak<Buffer>,
    version: Version,
    address: u64,
    bytes: Vec<u8>,
}

thread_local! {
    /// The latest is last.
    static PAGES: RefCell<Vec<Page>> = const { RefCell::new(Vec::new()) };
}

impl Page {
    fn is_of(&self, tensor: &Tensor, version: Version) -> bool {
        self.storage.as_ptr() == Arc::as_ptr(&tensor.storage) && self.version == version
    }

    /// Where it has the first element of a tensor of its buffer.
    fn place_of(&self, tensor: &Tensor) -> Option<Range<usize>> {
        let start = tensor.view.address.checked_sub(self.address)? as usize;
        (start < self.bytes.len()).then(|| start..start + tensor.dtype().size())
    }

    fn element(&self, tensor: &Tensor) -> Option<Bits> {
        let bytes = &self.bytes[self.place_of(tensor)?];
        let mut bits = Bits::default();
        bytemuck::bytes_of_mut(&mut bits)[..bytes.len()].copy_from_slice(bytes);
        Some(bits)
    }
}

/// Each of these is for a tensor of one element.
impl Tensor {
    /// The element, if the host has a copy of it.
    #[inline]
    pub(super) fn copied_element(&self) -> Option<Bits> {
        let version = self.version()?;
        PAGES.with_borrow(|pages| {
            pages.iter().filter(|page| page.is_of(self, version)).find_map(|page| page.element(self))
        })
    }

    /// Whether the host has a copy of any of its buffer.
    #[inline]
    pub(super) fn has_pages(&self) -> bool {
        self.version()
            .is_some_and(|version| PAGES.with_borrow(|pages| pages.iter().any(|page| page.is_of(self, version))))
    }

    /// The element, which is copied with its neighbours unless it has been.
    pub(super) fn element_through_page(&self) -> Result<Bits> {
        self.compute_if_pending()?;
        if let Some(bits) = self.copied_element() {
            return Ok(bits);
        }
        let Some(version) = self.version() else { return self.element_bits() };
        let offset = (self.view.address - self.storage.address()) as usize / PAGE_BYTES * PAGE_BYTES;
        let address = self.storage.address() + offset as u64;
        let mut bytes = vec![0; PAGE_BYTES.min(self.storage.bytes() - offset)];
        // SAFETY: a buffer that has a version is the library's own, and the page lies within it.
        unsafe { self.device.backend.download(&self.storage, address, &mut bytes) }?;

        let page = Page { storage: Arc::downgrade(&self.storage), version, address, bytes };
        let bits = page.element(self).expect("the page is the element's");
        PAGES.with_borrow_mut(|pages| {
            let is_outdated = |other: &Page| other.storage.ptr_eq(&page.storage) && other.version != version;
            pages.retain(|other| other.storage.strong_count() > 0 && !is_outdated(other));
            if pages.len() == MAX_PAGES {
                pages.remove(0);
            }
            pages.push(page);
        });
        Ok(bits)
    }

    /// Has `write` store `bits` in the element, and keeps the host's copies of the buffer up to date.
    #[inline]
    pub(super) fn write_through_pages(&self, bits: Bits, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let before = self.version();
        write()?;
        // With any other write in between, the copies are left to lapse.
        let Some((before, after)) = before.zip(self.version()).filter(|&(before, after)| after == before.next()) else {
            return Ok(());
        };
        PAGES.with_borrow_mut(|pages| {
            for page in pages.iter_mut().filter(|page| page.is_of(self, before)) {
                page.version = after;
                if let Some(place) = page.place_of(self) {
                    page.bytes[place].copy_from_slice(&bytemuck::bytes_of(&bits)[..self.dtype().size()]);
                }
            }
        });
        Ok(())
    }
}
