//! Sorting. Each type that the standard sort is used with adds a copy of it to the download, so only positions are sorted.

use std::cmp::Ordering;

/// The positions up to `length`, in the order that `compare` gives. Ties keep their order.
pub fn positions(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..length).collect();
    positions.sort_unstable_by(|a, b| compare(*a, *b).then(a.cmp(b)));
    positions
}

pub fn sort<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    let mut from =
        positions(items.len(), &|a, b| items.get(a).zip(items.get(b)).map_or(Ordering::Equal, |(a, b)| compare(a, b)));
    // Follows each cycle of the permutation once.
    for start in 0..items.len() {
        let mut at = start;
        while let Some(next) =
            from.get_mut(at).map(|source| std::mem::replace(source, at)).filter(|next| *next != start && *next != at)
        {
            items.swap(at, next);
            at = next;
        }
    }
}

#[test]
fn sorts_like_the_standard_library() {
    let mut random = fastrand::Rng::with_seed(1);
    for length in 0..50 {
        let mut items: Vec<(u8, usize)> = (0..length).map(|at| (random.u8(..9), at)).collect();
        let mut expected = items.clone();
        expected.sort();
        sort(&mut items, &|a, b| a.0.cmp(&b.0));
        assert_eq!(items, expected);
    }
}
