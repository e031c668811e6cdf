//! Bit sets of nodes: one word for a small cluster, and two levels of words for a large one.

pub(crate) trait NodeSet: 'static {
    fn new(nodes: usize) -> Self;
    /// If `condition` holds, adds the node when it is absent and removes it when it is present.
    fn toggle_if(&mut self, condition: bool, node: usize);
    fn first(&self) -> Option<usize>;
}

impl NodeSet for u32 {
    fn new(nodes: usize) -> Self {
        assert!(nodes <= Self::BITS as usize, "{nodes} nodes do not fit a word");
        0
    }

    #[inline(always)]
    fn toggle_if(&mut self, condition: bool, node: usize) {
        *self ^= Self::from(condition) << node;
    }

    #[inline(always)]
    fn first(&self) -> Option<usize> {
        (*self != 0).then(|| self.trailing_zeros() as usize)
    }
}

const BLOCKS: usize = 4;

/// Up to 16,384 nodes.
pub(crate) struct WideSet {
    words: [u64; 64 * BLOCKS],
    /// A bit for each word that is not zero.
    summary: [u64; BLOCKS],
}

impl NodeSet for WideSet {
    fn new(nodes: usize) -> Self {
        assert!(nodes <= 64 * 64 * BLOCKS, "{nodes} nodes do not fit two levels");
        Self { words: [0; _], summary: [0; _] }
    }

    #[inline(always)]
    fn toggle_if(&mut self, condition: bool, node: usize) {
        let (word, summary) = (&mut self.words[node / 64], &mut self.summary[node / 4096]);
        let was_empty = *word == 0;
        *word ^= u64::from(condition) << (node % 64);
        *summary ^= u64::from(was_empty != (*word == 0)) << (node / 64 % 64);
    }

    #[inline(always)]
    fn first(&self) -> Option<usize> {
        let block = self.summary.iter().position(|&summary| summary != 0)?;
        let word = block * 64 + self.summary[block].trailing_zeros() as usize;
        Some(word * 64 + self.words[word].trailing_zeros() as usize)
    }
}
