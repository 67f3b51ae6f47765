kind: question
contestants:
  - {name: plain, command: sh ../peer.sh 6 'It rounds down.'}
  - {name: full, command: sh ../peer.sh 7 'It is floor division. Use / to keep the fraction.'}
  - {name: short, command: sh ../peer.sh 8 'Floors.'}
