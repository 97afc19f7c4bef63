# The other files translate this one. Quantities have a unit that does not inflect, and the goods
# and names are in the one form that every phrase needs.
names: [Alice, Brian, Clara, David, Emma, Frank, Helen, Oscar]
goods: [rice, sugar, flour, salt]
weekdays: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
# By CLDR's plural category, for two days or more.
days: {other: "{n} days"}
phrases:
  end_number: 'Explain briefly in English, and end with "Answer:" and the number.'
  end_name: 'Explain briefly in English, and end with "Answer:" and the name.'
  end_day: 'Explain briefly in English, and end with "Answer:" and the day of the week.'
  answer: "Answer: {value}"
  holds: "The warehouse holds {n} kg of {good}."
  delivered: "The warehouse receives {n} kg of {good}."
  sold: "{n} kg of {good} are sold."
  not_delivered: "A delivery of {n} kg of {good} is announced, but it never arrives."
  ask_stock: "How many kilograms of {good} are in the warehouse now?"
  costs: "One kilogram of {good} costs {n} euros."
  buys: "I buy {n} kg of {good}."
  discount: "I get a discount of {n}% on the whole purchase."
  ask_total: "How many euros do I have to pay in total?"
  ask_change: "I hand over {n} euros. How many euros do I get back?"
  notation: "Write the number as it is usually written in English."
  older: "{a} is older than {b}."
  younger: "{a} is younger than {b}."
  ask_oldest: "Who is the oldest?"
  ask_youngest: "Who is the youngest?"
  ask_place: "Sort them from the oldest to the youngest. Who is in position {n}?"
  today: "Today is {day}."
  ask_later: "What day of the week will it be in {days}?"
  ask_earlier: "Counting from today, what day of the week was it {days} ago?"
  options: "Choose from: {items}."
  ask_sum: "Add these numbers: {items}."
  ask_less: "Now subtract this number from the result: {items}."
  lives: "{a} lives in room {n}."
  moves: "Then {a} moves to room {n}."
  swap: "Then {a} and {b} swap rooms."
  ask_room: "Which room does {a} live in now?"
