/// Numbered lists of numbered members, each of which is in at most one. Joining and leaving are O(1).
///
/// Each list is a ring through a link of its own, so that no step has to ask whether it is at an end.
#[derive(Clone, Default)]
pub(super) struct Lists {
    /// The links before and after each link. Link `2n` is list `n`, and link `2n + 1` is member `n`.
    links: Vec<[u32; 2]>,
}

impl Lists {
    #[inline(always)]
    pub(super) fn push(&mut self, list: usize, member: u32) {
        let (ring, link) = (2 * list, 2 * member as usize + 1);
        let links = &mut self.links[..];
        if ring >= links.len() || link >= links.len() {
            return self.grow_and_push(list, member);
        }
        let last = std::mem::replace(&mut links[ring][0], link as u32);
        links[link] = [last, ring as u32];
        links[last as usize][1] = link as u32;
    }

    #[cold]
    #[inline(never)]
    fn grow_and_push(&mut self, list: usize, member: u32) {
        self.links.extend((self.links.len() as u32..=2 * member.max(list as u32) + 1).map(|link| [link; 2]));
        self.push(list, member);
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, member: u32) {
        let links = &mut self.links[..];
        let [before, after] = links[2 * member as usize + 1];
        links[before as usize][1] = after;
        links[after as usize][0] = before;
    }

    /// The members of a list, in the order they joined.
    pub(super) fn members(&self, list: usize) -> impl Iterator<Item = u32> {
        self.walk(list, 1)
    }

    /// The same, backward.
    pub(super) fn latest_members(&self, list: usize) -> impl Iterator<Item = u32> {
        self.walk(list, 0)
    }

    fn walk(&self, list: usize, side: usize) -> impl Iterator<Item = u32> {
        let next = move |link: usize| self.links.get(link).map(|link| link[side]).filter(|link| link % 2 == 1);
        std::iter::successors(next(2 * list), move |&link| next(link as usize)).map(|link| link / 2)
    }
}
