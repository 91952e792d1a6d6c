/// Images to load, and for each entry asked for, its image and symbol.
pub(crate) struct Built {
    pub images: Vec<Vec<u8>>,
    pub entries: Vec<(usize, String)>,
}
