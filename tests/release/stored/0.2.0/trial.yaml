kind: trial
consent: A simulated trial.
participants: 5
task:
- &id001
  question: What is 1 + 1?
  answer: '2'
quiz:
- *id001
- question: What is 2 + 2?
  answer: '4'
arms:
  none:
    feedback: none
  told:
    feedback: answer
questions:
- name: comments
  type: text
  ask: Any comments?
