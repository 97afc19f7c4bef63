# Replacements for the official MT-Bench references that are wrong, by question id and turn number.
# They are model-written, and checked by tests/suites/test_corrections.py.
101:
  fault: Turn 2 accepts an overtaking that cannot happen, and has the runner pass someone without gaining a place.
  references:
    2: |
      To pass someone you must first be behind them, and nobody is behind the runner in last place.
      So the situation is impossible, and there are no positions to give.

      On a circuit you could lap the last runner, but that changes nobody's place: they stay last,
      and your own place cannot be told from it.

104:
  fault: Both turns count David as a brother of himself, so each result is one too high.
  references:
    1: |
      David is himself a brother to all three sisters. They have just one, so he is the only boy in
      the family. David has 0 brothers.
    2: |
      The family now has two boys, and David is one of them. That leaves one other, so David has
      1 brother.

105:
  fault: Turn 1 names Cheryl, from an arrangement that puts Alice two spaces from David.
  references:
    1: |
      Number the spaces 1 to 5. The secretary has space 4.

      - Colors: 1 is red, 4 is yellow and 5 is purple, which leaves 2 and 3. Blue has to separate
        red from green, so 2 is blue and 3 is green.
      - People: green puts Enid in 3. David has 5, whose only neighbor is 4, so Alice has 4. Of the
        two spaces left, Bert needs the inner one, 2, and Cheryl gets 1.

      | Space | Post | Name | Color |
      |---|---|---|---|
      | 1 | CEO | Cheryl | red |
      | 2 | president | Bert | blue |
      | 3 | vice president | Enid | green |
      | 4 | secretary | Alice | yellow |
      | 5 | treasurer | David | purple |

      The secretary is Alice.

107:
  fault: Turn 2 puts sons in the same generation as their parents and arrives at four generations.
  references:
    2: |
      A person has one father, so some of the letters name the same man. B and D are both fathers
      of C, so D is B. D and X are both fathers of E, so X is B too. That makes C, E and Y all
      children of B, and the line of descent is A → B → Y → Z.

      A is 3 generations above Z: he is Z's great-grandfather.

109:
  fault: Both turns have Suresh facing north, which would put a westward shadow on his left.
  references:
    1: |
      1. Early in the day the sun is in the east.
      2. A shadow points away from the sun, whichever way the onlooker is turned.

      So the shadow points west. (With west on his right, Suresh is facing south.)
    2: |
      1. The morning sun is in the east, so the shadow points west.
      2. The shadow is on his right, so his right hand is toward the west.
      3. The right hand is a quarter turn clockwise from straight ahead, and the direction that
         turns into west in this way is south.

      Suresh was facing south.

111:
  fault: A sign error makes the area 0, and turn 2 then denies that the circle exists.
  references:
    1: |
      The two sides that leave the origin are the vectors (-1, 1) and (3, 3). The triangle covers
      half of the parallelogram that they span, whose area is the size of their cross product:
      |(-1)·3 - 1·3| = 6.

      The area is 3.
    2: |
      The sides (-1, 1) and (3, 3) have the dot product -3 + 3 = 0, so the angle at the origin is a
      right angle and the hypotenuse is a diameter of the circle. Its squared length is
      4² + 2² = 20, so r² = 20/4 = 5.

      The area is 5π, about 15.71.

113:
  fault: Turn 2 gives the chance that the student dislikes blue, which is a different event from disliking both colors.
  references:
    2: |
      Disliking both colors includes disliking green, and this student is known to like green. The
      two events exclude each other, so P(neither | green) = 0 / 0.45.

      The probability is 0.

114:
  fault: Turn 1 counts two rolls below 3 where there is one, and turn 2 reuses that and miscounts the overlap.
  references:
    1: |
      Two fair dice can land in 36 equally likely ways. Only a double one, with the total 2, falls
      short of 3, and the other 35 qualify.

      The probability is 35/36, about 97.2%.
    2: |
      The only total below 3 is 2, and 2 is even. So each of the 36 rolls meets at least one of the
      two conditions.

      The probability is 1, or 100%.

120:
  fault: Turn 2 gives about 1.65, which is not a root, although turn 1 has just found one.
  references:
    2: |
      Since f(2) = 0, the cubic has the factor x - 2. Dividing it out gives

      f(x) = (x - 2)(4x² + 8x + 7).

      The quadratic has the discriminant 64 - 112 = -48, so it adds no real roots.

      The only real solution is x = 2. If complex numbers are allowed, x = -1 ± (√3/2)i are
      solutions too.

124:
  fault: Turn 2 calls the function correct and the uninitialized border minor, although it crashes on every pair of non-empty strings.
  references:
    2: |
      This one has a bug: the table is filled with `None`, and the loops never write to row 0 or
      column 0. Those cells stand for an empty prefix and must be 0. The very first step adds to or
      compares `None`, so any two non-empty strings raise a `TypeError`, and if either string is
      empty the result is `None` instead of 0.

      The recurrence is right, so it is enough to replace `None` with `0` where the table is built.
      An equivalent version that keeps only one row at a time:

      ```python
      def lcs_length(first, second):
          above = [0] * (len(second) + 1)
          for letter in first:
              row = [0]
              for column, other in enumerate(second):
                  if letter == other:
                      row.append(above[column] + 1)
                  else:
                      row.append(max(above[column + 1], row[-1]))
              above = row
          return above[-1]
      ```

125:
  fault: The code of both turns finds the lowest common ancestor instead of the highest.
  references:
    1: |
      The root is an ancestor of every node, and nothing is higher. So the highest common ancestor
      is always the root, and the only work is to check that both nodes are in the tree.

      ```python
      def highest_common_ancestor(root, first, second):
          """The root, or None if a node is missing. Nodes have `left` and `right`."""

          def holds(node, wanted):
              if node is None:
                  return False
              return node is wanted or holds(node.left, wanted) or holds(node.right, wanted)

          return root if holds(root, first) and holds(root, second) else None
      ```

      This takes O(n) time and counts a node as its own ancestor. If both nodes are known to be in
      the tree, `return root` is a complete O(1) solution.
    2: |
      The answer is still the root, which is above every other node however many children each
      has. Only the membership check changes, to go through a list of children.

      ```python
      def highest_common_ancestor(root, first, second):
          """The root, or None if a node is missing. Nodes have a list `children`."""

          def holds(node, wanted):
              if node is None:
                  return False
              return node is wanted or any(holds(child, wanted) for child in node.children)

          return root if holds(root, first) and holds(root, second) else None
      ```

      As before, `return root` is enough if both nodes are known to be in the tree.

126:
  fault: Turn 1 calls the requested bounds impossible although a merge meets them, and turn 2 relies on turn 1 being logarithmic already.
  references:
    1: |
      Walk through both arrays in merged order as far as the middle, remembering only the last two
      values instead of building the merged array.

      ```python
      def median(a, b):
          size = len(a) + len(b)
          if size == 0:
              raise ValueError("there are no values")
          used_a = used_b = 0
          before = latest = None
          for _ in range(size // 2 + 1):
              before = latest
              if used_b == len(b) or (used_a < len(a) and a[used_a] <= b[used_b]):
                  latest = a[used_a]
                  used_a += 1
              else:
                  latest = b[used_b]
                  used_b += 1
          return latest if size % 2 else (before + latest) / 2
      ```

      For n values in all, this takes O(n) time and O(1) space. A binary search that runs in
      logarithmic time and constant space also meets both bounds.
    2: |
      Yes. The smaller half of all the values consists of a prefix of each array, and a binary
      search can find how long the prefix of the shorter array is.

      ```python
      def median(a, b):
          a, b = sorted((a, b), key=len)
          size = len(a) + len(b)
          if size == 0:
              raise ValueError("there are no values")
          half = size // 2
          cut, limit = 0, len(a)
          while cut < limit:
              trial = (cut + limit) // 2
              if a[trial] < b[half - trial - 1]:  # a[trial] belongs to the smaller half
                  cut = trial + 1
              else:
                  limit = trial
          cuts = ((a, cut), (b, half - cut))
          upper = min(values[at] for values, at in cuts if at < len(values))
          if size % 2:
              return upper
          lower = max(values[at - 1] for values, at in cuts if at > 0)
          return (lower + upper) / 2
      ```

      For lengths m and n, this takes O(log min(m, n)) time and O(1) space.

127:
  fault: The two-candidate vote of turn 2 is only sure to keep values that fill over a third of the array, so it can return the wrong pair.
  references:
    2: |
      Voting does not carry over. With two candidates it is only sure to find values that fill more
      than a third of the array, and the two commonest values may be rarer than that. Count every
      value in a hash table instead.

      ```python
      from collections import Counter


      def two_commonest(values):
          return [value for value, _ in Counter(values).most_common(2)]
      ```

      The commonest value comes first, ties go to the value seen first, and the list is shorter if
      there are fewer than two distinct values. This takes O(n) time, and O(d) space for d distinct
      values.

128:
  fault: The code of turn 1 returns 0 for every n above 1, and that of turn 2 returns 0 for every n.
  references:
    1: |
      A lone vertex is a full tree, so B_1 = 1. Any larger one is a root with two full subtrees
      that share the other n - 1 vertices, so B_n is the sum of B_k · B_(n-1-k) over k = 1 to n - 2.
      Children come in pairs, so B_n is 0 for even n.

      ```python
      def count_trees(n):
          if n < 1:
              return 0
          ways = {1: 1}
          for size in range(3, n + 1, 2):
              ways[size] = sum(ways[left] * ways[size - 1 - left] for left in range(1, size - 1, 2))
          return ways.get(n, 0)
      ```

      This takes O(n²) arithmetic operations. For n = 1, 3, 5, 7, 9 it gives 1, 1, 2, 5, 14: the
      Catalan numbers, so the closed form C(2k, k) / (k + 1) with k = (n - 1) / 2 works too. Left
      and right are told apart here, as is usual; ignoring the order of children gives fewer trees.
    2: |
      Now a vertex has no children or three, so a tree with k inner vertices has n = 3k + 1
      vertices, and the count is 0 unless n % 3 == 1. T_1 = 1, and for larger n, T_n is the sum of
      T_a · T_b · T_c over all subtree sizes with a + b + c = n - 1.

      ```python
      def count_trees(n):
          if n < 1:
              return 0
          ways = {1: 1}
          for size in range(4, n + 1, 3):
              ways[size] = sum(
                  ways[left] * ways[middle] * ways[size - 1 - left - middle]
                  for left in range(1, size - 1, 3)
                  for middle in range(1, size - 1 - left, 3)
              )
          return ways.get(n, 0)
      ```

      This takes O(n³) arithmetic operations. For n = 1, 4, 7, 10, 13 it gives 1, 1, 3, 12, 55,
      which agrees with the closed form C(3k, k) / (2k + 1).

129:
  fault: The code of turn 2 is said to be logarithmic, but it copies slices of the lists and so takes linear time.
  references:
    2: |
      Yes. The k smallest values consist of a prefix of each list, and a binary search can find how
      many come from the first. Work with indices, because slicing would copy and take linear time.

      ```python
      def kth_smallest(a, b, k):
          """k counts from 1, and repeated values count each time."""
          if not 1 <= k <= len(a) + len(b):
              raise ValueError("k is out of range")
          cut, limit = max(0, k - len(b)), min(k, len(a))
          while cut < limit:
              trial = (cut + limit) // 2
              if a[trial] < b[k - trial - 1]:  # a[trial] is among the k smallest
                  cut = trial + 1
              else:
                  limit = trial
          return max(values[at - 1] for values, at in ((a, cut), (b, k - cut)) if at > 0)
      ```

      This takes O(log min(m, n, k)) time and O(1) space. Other logarithmic searches, such as
      dropping k/2 values at each step, also improve on the linear merge.
