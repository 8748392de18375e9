//! A binary heap of the numbers below some count, each with a value that can change.

pub(super) struct Heap {
    /// By key, also for those that have left.
    pub values: Vec<f64>,
    keys: Vec<usize>,
    places: Vec<usize>,
}

impl Heap {
    pub fn new(values: Vec<f64>) -> Self {
        let keys: Vec<_> = (0..values.len()).collect();
        let mut heap = Self { values, places: keys.clone(), keys };
        (0..heap.keys.len() / 2).rev().for_each(|place| heap.sink(place));
        heap
    }

    /// The key with the least value.
    pub fn first(&self) -> usize {
        self.keys[0]
    }

    pub fn remove_first(&mut self) {
        self.swap(0, self.keys.len() - 1);
        self.keys.pop();
        self.sink(0);
    }

    pub fn set(&mut self, key: usize, value: f64) {
        let mut place = self.places[key];
        if value >= std::mem::replace(&mut self.values[key], value) {
            return self.sink(place);
        }
        while place > 0 && self.is_less(place, (place - 1) / 2) {
            self.swap(place, (place - 1) / 2);
            place = (place - 1) / 2;
        }
    }

    fn is_less(&self, place: usize, other: usize) -> bool {
        self.values[self.keys[place]] < self.values[self.keys[other]]
    }

    fn swap(&mut self, place: usize, other: usize) {
        self.keys.swap(place, other);
        self.places.swap(self.keys[place], self.keys[other]);
    }

    fn sink(&mut self, mut place: usize) {
        loop {
            let left = 2 * place + 1;
            let child = left + usize::from(left + 1 < self.keys.len() && self.is_less(left + 1, left));
            if child >= self.keys.len() || !self.is_less(child, place) {
                return;
            }
            self.swap(place, child);
            place = child;
        }
    }
}
