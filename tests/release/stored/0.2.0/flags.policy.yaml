# For `evenhand compare OLD NEW --policy THIS_FILE`: gates each test, and not just their mean.
# The margin is about the least that 4 samples can show. More samples allow a smaller one.
margin: 0.94
slices: [test]
# To demand that every failure is mended, and not only that none grew, add:
# metrics: {reproduces: {ceiling: 0.94}}
